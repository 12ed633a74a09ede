package notify

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/eventgrid/azeventgrid"
)

// A decoder returns a message's events. One that is understood and announces no
// file, such as a test or a deletion, has none.

var errJunk = errors.New("not a storage event")

type s3Object struct {
	Bucket struct{ Name string }
	Object struct{ Key string }
}

// DecodeS3 reads an S3 event as it comes directly, through SNS or through EventBridge.
func DecodeS3(body string) ([]Event, error) {
	var m struct {
		Records []struct {
			EventName string
			S3        s3Object
		}
		Event, Type, Message, Source string
		DetailType                   string `json:"detail-type"`
		Detail                       s3Object
	}
	if err := json.Unmarshal([]byte(body), &m); err != nil {
		return nil, errJunk
	}
	switch {
	case m.Type == "Notification":
		return DecodeS3(m.Message)
	case m.Event == "s3:TestEvent", strings.HasSuffix(m.Type, "ubscriptionConfirmation"):
		return nil, nil
	case m.Source == "aws.s3" && m.DetailType != "Object Created" && m.DetailType != "Object Restore Completed":
		return nil, nil
	case m.Source == "aws.s3" && m.Detail.Object.Key != "":
		// AWS does not say whether this key is encoded. A wrong hint costs one look.
		events := []Event{m.Detail.event(true)}
		if plain := m.Detail.event(false); plain != events[0] {
			events = append(events, plain)
		}
		return events, nil
	case len(m.Records) == 0:
		return nil, errJunk
	}
	var events []Event
	for _, r := range m.Records {
		switch name := strings.TrimPrefix(r.EventName, "s3:"); { // MinIO has the prefix
		case r.S3.Object.Key == "":
			return nil, errJunk
		case strings.HasPrefix(name, "ObjectCreated:"), name == "ObjectRestore:Completed":
			events = append(events, r.S3.event(true))
		}
	}
	return events, nil
}

func (o s3Object) event(encoded bool) Event {
	key := o.Object.Key
	if plain, err := url.QueryUnescape(key); encoded && err == nil {
		key = plain
	}
	return Event{Address: o.Bucket.Name + "/" + key}
}

var blobSubject = regexp.MustCompile(`(?s)^/?blobServices/default/containers/([^/]+)/blobs/(.+)$`)

// DecodeAzure reads Event Grid's own schema or CloudEvents: one event or an
// array, plain or in base64.
func DecodeAzure(body string) ([]Event, error) {
	data, err := base64.StdEncoding.DecodeString(body)
	if err != nil {
		data = []byte(body)
	}
	if data = bytes.TrimSpace(data); !bytes.HasPrefix(data, []byte("[")) {
		data = []byte("[" + string(data) + "]")
	}
	var grid []azeventgrid.Event
	var cloudEvents []struct{ Type string } // they share subject and data
	if json.Unmarshal(data, &grid) != nil || json.Unmarshal(data, &cloudEvents) != nil || len(grid) == 0 {
		return nil, errJunk
	}
	var events []Event
	for i, e := range grid {
		kind := cloudEvents[i].Type
		if e.EventType != nil {
			kind = *e.EventType
		}
		switch name, known := strings.CutPrefix(kind, "Microsoft."); {
		case !known:
			return nil, errJunk
		// The event at an ADLS file's creation counts too: some writers send no other.
		case name == "Storage.BlobCreated", name == "Storage.BlobRenamed", name == "Storage.BlobTierChanged", name == "Storage.DirectoryRenamed":
			address := blobAddress(e)
			if address == "" {
				return nil, errJunk
			}
			events = append(events, Event{address, name == "Storage.DirectoryRenamed"})
		}
	}
	return events, nil
}

// blobAddress prefers the subject, which is not encoded, except for a rename.
func blobAddress(e azeventgrid.Event) string {
	data, _ := e.Data.(map[string]any)
	link, renamed := data["destinationUrl"].(string)
	if !renamed {
		link, _ = data["url"].(string)
	}
	if m := blobSubject.FindStringSubmatch(*cmp.Or(e.Subject, new(""))); m != nil && !renamed {
		return m[1] + "/" + m[2]
	}
	u, err := url.Parse(link)
	if err != nil {
		return ""
	}
	address := strings.TrimPrefix(u.Path, "/")
	if host := u.Hostname(); host == "localhost" || net.ParseIP(host) != nil { // an emulator has the account in the path
		_, address, _ = strings.Cut(address, "/")
	}
	return address
}

// DecodeGCS reads the attributes of a Cloud Storage notification.
func DecodeGCS(attributes map[string]string) ([]Event, error) {
	switch kind, object := attributes["eventType"], attributes["objectId"]; {
	case kind == "" || object == "":
		return nil, errJunk
	case kind == "OBJECT_FINALIZE":
		return []Event{{Address: attributes["bucketId"] + "/" + object}}, nil
	}
	return nil, nil
}

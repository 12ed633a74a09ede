package cloud

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// AzureAccount is a storage account, and any key or SAS that is known for it.
type AzureAccount struct {
	Name, Key, SAS string
	// QueueEndpoint is empty where the blob service has an unusual one, and nothing names this.
	QueueEndpoint string

	suffix, endpoint string
}

// connectionAccount reads a connection string. The SDK's own reader is not
// exported, and the account's name is needed to tell which locations it is for.
func connectionAccount(connection string) AzureAccount {
	fields := map[string]string{}
	for field := range strings.SplitSeq(connection, ";") {
		key, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[strings.ToLower(key)] = value
	}
	a := AzureAccount{
		Name: fields["accountname"], Key: fields["accountkey"], SAS: fields["sharedaccesssignature"],
		QueueEndpoint: fields["queueendpoint"], suffix: fields["endpointsuffix"], endpoint: fields["blobendpoint"],
	}
	if u, err := url.Parse(a.endpoint); err == nil && a.Name == "" {
		a.Name, _, _ = strings.Cut(u.Host, ".")
		if name := strings.Trim(u.Path, "/"); name != "" { // as emulators have it
			a.Name = path.Base(name)
		}
	}
	return a
}

// findAccount returns the first account, from the options or the environment,
// that the location can be in. A key is never sent to another account.
func findAccount(l location, set options.Set) AzureAccount {
	a := AzureAccount{Name: l.account}
	for i, known := range []AzureAccount{
		connectionAccount(options.ConnectionString.Get(set)),
		connectionAccount(os.Getenv("AZURE_STORAGE_CONNECTION_STRING")),
		{Name: os.Getenv("AZURE_STORAGE_ACCOUNT"), Key: os.Getenv("AZURE_STORAGE_KEY"), SAS: os.Getenv("AZURE_STORAGE_SAS_TOKEN")},
	} {
		if known.Name != "" && (l.account == "" || strings.EqualFold(known.Name, l.account)) {
			if a = known; i > 0 && options.ClientSecret.In(set) {
				a.Key, a.SAS = "", "" // options go before the environment
			}
			break
		}
	}
	if l.sas != "" {
		a.Key, a.SAS = "", l.sas
	}
	a.Name, a.suffix = strings.ToLower(a.Name), cmp.Or(l.suffix, a.suffix, "core.windows.net")
	usual := fmt.Sprintf("https://%s.blob.%s", a.Name, a.suffix)
	if a.endpoint = strings.TrimSuffix(cmp.Or(options.Endpoint.Get(set), a.endpoint, usual), "/"); a.endpoint == usual {
		a.QueueEndpoint = cmp.Or(a.QueueEndpoint, fmt.Sprintf("https://%s.queue.%s", a.Name, a.suffix))
	}
	return a
}

// openAzure also returns the container's canonical URL.
func openAzure(ctx context.Context, l location, set options.Set) (_ service, canonical string, err error) {
	a := findAccount(l, set)
	if a.Name == "" {
		return nil, "az://" + l.bucket, options.Usagef(
			"nothing names the storage account: write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, or set AZURE_STORAGE_CONNECTION_STRING or AZURE_STORAGE_ACCOUNT")
	}
	c := &azureContainer{account: a, scope: &blob.CPKScopeInfo{EncryptionScope: optional(options.KMSKey.Get(set))}}
	address := a.endpoint + "/" + l.bucket
	settings := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Retry: policy.RetryOptions{MaxRetries: -1}, Transport: &http.Client{Transport: newTransport(set)},
	}}
	switch {
	case a.Key != "":
		var key *container.SharedKeyCredential
		if key, err = container.NewSharedKeyCredential(a.Name, a.Key); err == nil {
			c.client, err = container.NewClientWithSharedKeyCredential(address, key, settings)
		}
	case a.SAS != "":
		c.client, err = container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(a.SAS, "?"), settings)
	default:
		var identity azcore.TokenCredential
		if identity, err = AzureIdentity(ctx, set); err == nil {
			c.client, err = container.NewClient(address, identity, settings)
		}
	}
	return c, fmt.Sprintf("abfss://%s@%s.dfs.%s", l.bucket, a.Name, a.suffix), err
}

// AzureIdentity signs in as the service principal in the options, or by the SDK's chain.
func AzureIdentity(ctx context.Context, set options.Set) (identity azcore.TokenCredential, err error) {
	tenant, client, secret := options.TenantID.Get(set), options.ClientID.Get(set), options.ClientSecret.Get(set)
	switch {
	case tenant+client+secret == "":
		identity, err = azidentity.NewDefaultAzureCredential(nil)
	case tenant == "" || client == "" || secret == "":
		return nil, options.Usagef("a service principal needs all of %s, %s and %s", options.TenantID.Name, options.ClientID.Name, options.ClientSecret.Name)
	default:
		identity, err = azidentity.NewClientSecretCredential(tenant, client, secret, nil)
	}
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, signInTimeout)
		defer cancel()
		_, err = identity.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}})
	}
	if err != nil {
		return nil, fmt.Errorf("sign in to Azure: %w: set AZURE_STORAGE_CONNECTION_STRING, or log in with az login", err)
	}
	return identity, nil
}

// FindAzureAccount returns the account of a store, or for any other store, or
// none, the one that the options or the environment name.
func FindAzureAccount(store storage.Store, set options.Set) AzureAccount {
	if s, ok := store.(*Store); ok {
		if c, ok := s.service.(*azureContainer); ok {
			return c.account
		}
	}
	return findAccount(location{}, set)
}

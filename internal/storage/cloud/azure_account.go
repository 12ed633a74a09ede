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
)

// azureAccount is a storage account, and any key or SAS that is known for it.
type azureAccount struct {
	name, suffix, endpoint, key, sas string
}

// connectionAccount reads a connection string. The SDK's own reader is not
// exported, and the account's name is needed to tell which locations it is for.
func connectionAccount(connection string) azureAccount {
	fields := map[string]string{}
	for field := range strings.SplitSeq(connection, ";") {
		key, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[strings.ToLower(key)] = value
	}
	a := azureAccount{fields["accountname"], fields["endpointsuffix"], fields["blobendpoint"], fields["accountkey"], fields["sharedaccesssignature"]}
	if u, err := url.Parse(a.endpoint); err == nil && a.name == "" {
		a.name, _, _ = strings.Cut(u.Host, ".")
		if name := strings.Trim(u.Path, "/"); name != "" { // as emulators have it
			a.name = path.Base(name)
		}
	}
	return a
}

// findAccount returns the first account, from the options or the environment,
// that the location can be in. A key is never sent to another account.
func findAccount(l location, set options.Set) azureAccount {
	a := azureAccount{name: l.account}
	for i, known := range []azureAccount{
		connectionAccount(options.ConnectionString.Get(set)),
		connectionAccount(os.Getenv("AZURE_STORAGE_CONNECTION_STRING")),
		{name: os.Getenv("AZURE_STORAGE_ACCOUNT"), key: os.Getenv("AZURE_STORAGE_KEY"), sas: os.Getenv("AZURE_STORAGE_SAS_TOKEN")},
	} {
		if known.name != "" && (l.account == "" || strings.EqualFold(known.name, l.account)) {
			if a = known; i > 0 && options.ClientSecret.In(set) {
				a.key, a.sas = "", "" // options go before the environment
			}
			break
		}
	}
	if l.sas != "" {
		a.key, a.sas = "", l.sas
	}
	a.name, a.suffix = strings.ToLower(a.name), cmp.Or(l.suffix, a.suffix, "core.windows.net")
	a.endpoint = cmp.Or(options.Endpoint.Get(set), a.endpoint, fmt.Sprintf("https://%s.blob.%s", a.name, a.suffix))
	return a
}

// openAzure also returns the container's canonical URL.
func openAzure(ctx context.Context, l location, set options.Set) (_ service, canonical string, err error) {
	a := findAccount(l, set)
	if a.name == "" {
		return nil, "az://" + l.bucket, options.Usagef(
			"nothing names the storage account: write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, or set AZURE_STORAGE_CONNECTION_STRING or AZURE_STORAGE_ACCOUNT")
	}
	c := &azureContainer{scope: &blob.CPKScopeInfo{EncryptionScope: optional(options.KMSKey.Get(set))}}
	address := strings.TrimSuffix(a.endpoint, "/") + "/" + l.bucket
	settings := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Retry: policy.RetryOptions{MaxRetries: -1}, Transport: &http.Client{Transport: newTransport(set)},
	}}
	switch {
	case a.key != "":
		var key *container.SharedKeyCredential
		if key, err = container.NewSharedKeyCredential(a.name, a.key); err == nil {
			c.client, err = container.NewClientWithSharedKeyCredential(address, key, settings)
		}
	case a.sas != "":
		c.client, err = container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(a.sas, "?"), settings)
	default:
		var identity azcore.TokenCredential
		if identity, err = azureIdentity(ctx, set); err == nil {
			c.client, err = container.NewClient(address, identity, settings)
		}
	}
	return c, fmt.Sprintf("abfss://%s@%s.dfs.%s", l.bucket, a.name, a.suffix), err
}

// azureIdentity signs in as the service principal in the options, or by the SDK's chain.
func azureIdentity(ctx context.Context, set options.Set) (identity azcore.TokenCredential, err error) {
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

package storagetest

import (
	"os"
	"testing"
)

// AWSEnv returns the environment that gives the AWS SDK dummy credentials and
// one endpoint, and keeps it from looking anywhere else.
func AWSEnv(endpoint string) map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint, "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "testsecret", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
}

// PointAWS sets that environment for one test.
func PointAWS(t *testing.T, endpoint string) {
	for key, value := range AWSEnv(endpoint) {
		t.Setenv(key, value)
	}
}

package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/encrypt"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoopconf"
)

// s3Settings are Hadoop's fs.s3a properties as they apply to one bucket.
type s3Settings struct {
	conf   *hadoopconf.Conf
	bucket string
}

func (s s3Settings) get(name string) string {
	return cmp.Or(s.conf.Get("fs.s3a.bucket."+s.bucket+"."+name), s.conf.Get("fs.s3a."+name))
}

func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// newS3 returns the file system of a bucket, without dialling anything. Its
// errors quote neither bucket nor endpoint, where people paste secrets.
func newS3(conf *hadoopconf.Conf, bucket string) (FS, error) {
	if strings.ContainsAny(bucket, ":@") || s3utils.CheckValidBucketName(bucket) != nil {
		return nil, fault.Newf(fault.ErrUsage, "an S3 URL is s3://BUCKET/PATH; a server's address goes into AWS_ENDPOINT_URL, and keys into AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	settings := s3Settings{conf, bucket}
	endpoint, err := settings.endpoint()
	if err != nil {
		return nil, err
	}
	encryption, err := settings.encryption()
	if err != nil {
		return nil, err
	}
	transport, err := minio.DefaultTransport(endpoint.Scheme == "https")
	if err != nil {
		return nil, err
	}
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		return dialWatched(ctx, network, address, true)
	}
	return &s3FS{
		settings: settings, bucket: bucket, endpoint: endpoint, encryption: encryption,
		transport: transport, connecting: make(chan struct{}, 1),
	}, nil
}

func (s s3Settings) endpoint() (*url.URL, error) {
	text := cmp.Or(s.get("endpoint"), getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com")
	if !strings.Contains(text, "://") {
		if strings.EqualFold(s.get("connection.ssl.enabled"), "false") {
			text = "http://" + text
		} else {
			text = "https://" + text
		}
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return nil, fault.Newf(fault.ErrUsage, "the S3 endpoint in fs.s3a.endpoint or AWS_ENDPOINT_URL must be http[s]://HOST[:PORT] and nothing more")
	}
	return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}, nil
}

// encryption returns nil for the bucket's default.
func (s s3Settings) encryption() (encrypt.ServerSide, error) {
	switch strings.ToUpper(cmp.Or(s.get("encryption.algorithm"), s.get("server-side-encryption-algorithm"))) {
	case "":
		return nil, nil
	case "AES256":
		return encrypt.NewSSE(), nil
	case "SSE-KMS":
		return encrypt.NewSSEKMS(cmp.Or(s.get("encryption.key"), s.get("server-side-encryption.key")), nil)
	}
	return nil, fault.Newf(fault.ErrUnsupported, "fs.s3a.encryption.algorithm is neither AES256 nor SSE-KMS, the two that hshift supports")
}

func (s *s3FS) newClient(ctx context.Context) (*minio.Core, error) {
	provider, err := s.settings.credentials(ctx, &http.Client{Transport: s.transport, Timeout: dialTimeout})
	if err != nil {
		return nil, err
	}
	options := &minio.Options{
		Creds:     provider,
		Secure:    s.endpoint.Scheme == "https",
		Transport: s.transport,
	}
	// Left empty, the region is asked of the server. That is right for AWS, where
	// AWS_REGION is the user's region and need not be the bucket's.
	if options.Region = s.settings.get("endpoint.region"); options.Region == "" && !s3utils.IsAmazonEndpoint(*s.endpoint) {
		options.Region = cmp.Or(getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"))
	}
	if strings.EqualFold(s.settings.get("path.style.access"), "true") {
		options.BucketLookup = minio.BucketLookupPath
	}
	return minio.NewCore(s.endpoint.Host, options)
}

// credentials picks the first source that is set. One that is set but broken is
// an error, since going on to the next would act as somebody else.
func (s s3Settings) credentials(ctx context.Context, client *http.Client) (*credentials.Credentials, error) {
	if strings.HasSuffix(s.get("aws.credentials.provider"), ".AnonymousAWSCredentialsProvider") {
		return credentials.NewStatic("", "", "", credentials.SignatureAnonymous), nil
	}
	for _, keys := range []struct{ id, secret, token, names string }{
		{s.get("access.key"), s.get("secret.key"), s.get("session.token"), "fs.s3a.access.key and fs.s3a.secret.key"},
		{getenv("AWS_ACCESS_KEY_ID"), getenv("AWS_SECRET_ACCESS_KEY"), getenv("AWS_SESSION_TOKEN"), "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"},
	} {
		if keys.id != "" && keys.secret != "" {
			return credentials.NewStaticV4(keys.id, keys.secret, keys.token), nil
		} else if keys.id != "" || keys.secret != "" {
			return nil, fmt.Errorf("only one of %s is set; set both", keys.names)
		}
	}
	// The providers' errors are dropped, for they quote the lines of key files.
	works := func(c *credentials.Credentials) bool {
		value, err := c.GetWithContext(&credentials.CredContext{Client: client, Context: ctx})
		return err == nil && value.AccessKeyID != ""
	}
	if profile := credentials.NewFileAWSCredentials("", ""); works(profile) {
		return profile, nil
	} else if name := getenv("AWS_PROFILE"); name != "" {
		return nil, fmt.Errorf("the AWS profile %q gives no keys; log in again, or put the output of `aws configure export-credentials --format env` into the environment", name)
	}
	if role := roleCredentials(client); role != nil && works(role) {
		return role, nil
	}
	return nil, errors.New("found no S3 credentials in the Hadoop configuration, the environment, ~/.aws or a role; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
}

// roleCredentials returns those of the pod, container or machine, or nil if
// only the machine's are left and asking for them is forbidden.
func roleCredentials(client *http.Client) *credentials.Credentials {
	role := &credentials.IAM{Client: client}
	if getenv("AWS_WEB_IDENTITY_TOKEN_FILE")+getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")+getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") == "" {
		if strings.EqualFold(getenv("AWS_EC2_METADATA_DISABLED"), "true") {
			return nil
		}
		role.Endpoint = strings.TrimSuffix(getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")
	}
	return credentials.New(role)
}

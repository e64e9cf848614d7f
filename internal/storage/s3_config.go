package storage

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/encrypt"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
)

// s3Settings are Hadoop's fs.s3a properties as they apply to one bucket.
type s3Settings struct {
	conf   *hadoopconf.Conf
	bucket string
}

// get returns the bucket's own value, even a blank one, or else that for all buckets.
func (s s3Settings) get(name string) string {
	if value, ok := s.ofBucket(name); ok {
		return value
	}
	return s.conf.Get("fs.s3a." + name)
}

// ofBucket also knows the long form of a name, which Hadoop prefers.
func (s s3Settings) ofBucket(name string) (value string, ok bool) {
	prefix := "fs.s3a.bucket." + s.bucket + "."
	if value := s.conf.Get(prefix + "fs.s3a." + name); value != "" {
		return value, true
	}
	return s.conf.Get(prefix + name), s.conf.Has(prefix + name)
}

// getRenamed is get for a property with an older name. The bucket's value comes first under either.
func (s s3Settings) getRenamed(name, older string) (string, error) {
	for _, name := range []string{name, older} {
		if value, ok := s.ofBucket(name); ok {
			return value, nil
		}
	}
	value, olderValue := s.get(name), s.get(older)
	if value != "" && olderValue != "" && value != olderValue { // to Hadoop they are one property, and the order of its files decides
		return "", fault.Newf(fault.ErrUsage, "the configuration gives fs.s3a.%s and its older name fs.s3a.%s different values; keep one", name, older)
	}
	return cmp.Or(value, olderValue), nil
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
	patience, err := settings.patience()
	if err != nil {
		return nil, err
	}
	transport, err := minio.DefaultTransport(endpoint.Scheme == "https")
	if err != nil {
		return nil, err
	}
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	transport.DialContext = dialWatched
	return &s3FS{
		settings: settings, bucket: bucket, endpoint: endpoint, encryption: encryption, patience: patience,
		transport: transport, connecting: make(chan struct{}, 1),
	}, nil
}

func (s s3Settings) endpoint() (*url.URL, error) {
	text := cmp.Or(s.get("endpoint"), getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com")
	return s.serverURL(text, "the S3 endpoint in fs.s3a.endpoint or AWS_ENDPOINT_URL")
}

func (s s3Settings) serverURL(text, what string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		if strings.EqualFold(s.get("connection.ssl.enabled"), "false") {
			text = "http://" + text
		} else {
			text = "https://" + text
		}
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return nil, fault.Newf(fault.ErrUsage, "%s must be http[s]://HOST[:PORT] and nothing more", what)
	}
	return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}, nil
}

// storeProperty names Hadoop's credential stores for S3, which hshift cannot read.
const storeProperty = "security.credential.provider.path"

func errStore(what, where string) error {
	return fault.Newf(fault.ErrUnsupported, "the store in fs.s3a.%s may hold the %s to use, and hshift cannot read it; set %s", storeProperty, what, where)
}

// encryption returns nil for the bucket's default.
func (s s3Settings) encryption() (encrypt.ServerSide, error) {
	algorithm, err := s.getRenamed("encryption.algorithm", "server-side-encryption-algorithm")
	switch algorithm = strings.ToUpper(algorithm); {
	case err != nil || algorithm == "":
		return nil, err
	case algorithm == "AES256":
		return encrypt.NewSSE(), nil
	case algorithm != "SSE-KMS":
		return nil, fault.Newf(fault.ErrUnsupported, "fs.s3a.encryption.algorithm is neither AES256 nor SSE-KMS, the two that hshift supports")
	}
	key, err := s.getRenamed("encryption.key", "server-side-encryption.key")
	switch {
	case err != nil:
		return nil, err
	case key == "" && s.get(storeProperty) != "":
		return nil, errStore("KMS key", "fs.s3a.encryption.key")
	case s.get("encryption.context") == "":
		return encrypt.NewSSEKMS(key, nil)
	}
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(s.get("encryption.context"), ",") {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fault.Newf(fault.ErrUsage, "fs.s3a.encryption.context must be NAME=VALUE, with commas between")
		}
		pairs[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return encrypt.NewSSEKMS(key, pairs)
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

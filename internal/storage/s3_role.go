package storage

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
)

var notInSessionName = regexp.MustCompile(`[^a-zA-Z0-9,.@-]`)

// assumedRole asks STS for the role in fs.s3a.assumed.role.arn. The defaults are Hadoop's.
func (f keyFinder) assumedRole() (*credentials.Credentials, error) {
	get := func(name string) string { return f.get("assumed.role." + name) }
	if get("arn") == "" {
		return nil, fault.Newf(fault.ErrUsage, "fs.s3a.%s names the AssumedRoleCredentialProvider; set fs.s3a.assumed.role.arn too", providersProperty)
	}
	endpoint, err := f.serverURL(cmp.Or(get("sts.endpoint"), "https://sts.amazonaws.com"), "the STS endpoint in fs.s3a.assumed.role.sts.endpoint")
	if err != nil {
		return nil, err
	}
	duration, err := parseHadoopDuration(cmp.Or(get("session.duration"), "30m"), "s")
	if err != nil {
		return nil, fault.Newf(fault.ErrUsage, "the configuration sets fs.s3a.assumed.role.session.duration to %q; give a time such as 30m", get("session.duration"))
	}
	session := get("session.name")
	if session == "" {
		user, err := hadoopconf.User()
		if err != nil {
			return nil, err
		}
		session = notInSessionName.ReplaceAllString(user, "-")
	}
	base, err := f.listed("assumed.role.credentials.provider", "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider")
	if err != nil {
		return nil, err
	}
	keys := credentials.New(&roleProvider{base: base, STSAssumeRole: credentials.STSAssumeRole{
		Client: f.client, STSEndpoint: endpoint.String(),
		Options: credentials.STSAssumeRoleOptions{
			RoleARN: get("arn"), RoleSessionName: session, DurationSeconds: int(duration.Seconds()), Policy: get("policy"),
			ExternalID: get("external.id"), Location: cmp.Or(get("sts.endpoint.region"), "us-east-1"),
		},
	}})
	if _, err := keys.GetWithContext(&credentials.CredContext{Context: f.ctx}); err != nil {
		return nil, err
	}
	return keys, nil
}

// parseHadoopDuration reads a time whose unit, if it has none, is the given one.
func parseHadoopDuration(text, unit string) (time.Duration, error) {
	if _, err := strconv.Atoi(text); err == nil {
		text += unit
	}
	return time.ParseDuration(strings.ToLower(text))
}

// A roleProvider assumes a role again before each session ends, with base keys that may be short-lived too.
type roleProvider struct {
	credentials.STSAssumeRole
	base *credentials.Credentials
}

func (p *roleProvider) Retrieve() (credentials.Value, error) { return p.RetrieveWithCredContext(nil) }

func (p *roleProvider) RetrieveWithCredContext(caller *credentials.CredContext) (credentials.Value, error) {
	asking := &credentials.CredContext{Client: p.Client}
	if caller != nil {
		asking.Context = caller.Context
	}
	base, err := p.base.GetWithContext(asking)
	if err != nil { // not quoted, since it may hold the lines of a key file
		return base, fmt.Errorf("the keys with which to assume the role %s are no longer to be had; log in again", p.Options.RoleARN)
	}
	p.Options.AccessKey, p.Options.SecretKey, p.Options.SessionToken = base.AccessKeyID, base.SecretAccessKey, base.SessionToken
	value, err := p.STSAssumeRole.RetrieveWithCredContext(asking)
	if refusal, ok := errors.AsType[credentials.ErrorResponse](err); ok { // its message may repeat the keys
		err = errors.New(cmp.Or(refusal.STSError.Code, http.StatusText(http.StatusForbidden)))
	} else if err == nil && (value.AccessKeyID == "" || value.SecretAccessKey == "") { // the client would go on anonymously
		err = errors.New("the answer has no keys")
	}
	if err != nil {
		return value, fmt.Errorf("cannot assume the role %s at %s (%s); check its trust policy and the fs.s3a.assumed.role properties", p.Options.RoleARN, p.STSEndpoint, s3Error(err).Error())
	}
	return value, nil
}

package hadoopconf

import (
	"fmt"
	"maps"
	"os"
	"os/user"
)

// UserVariable names the variable that tells Hadoop's clients which user to be.
const UserVariable = "HADOOP_USER_NAME"

// User returns the name under which this process acts on a cluster without Kerberos.
func User() (string, error) {
	if name := os.Getenv(UserVariable); name != "" {
		return name, nil
	}
	u, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("cannot tell which user to be on the cluster; set %s: %w", UserVariable, err)
	}
	return u.Username, nil
}

// All returns every property as Get does, for a process that lacks the files.
func (c *Conf) All() map[string]string {
	all := map[string]string{}
	for name := range c.values {
		all[name] = c.Get(name)
	}
	return all
}

// Of is the inverse of All.
func Of(properties map[string]string) *Conf {
	c := &Conf{values: map[string]string{}}
	maps.Copy(c.values, properties)
	return c
}

package hadoopconf

import (
	"fmt"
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

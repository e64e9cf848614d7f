# Salts a table of users, and in the same pass indexes cf:age in both styles.
#
#   hshift migrate examples/users.csv users --table users --family cf --key-field id --skip-empty
#   hshift migrate -f examples/index-on-age.yaml
#   hshift index lookup users-salted users-by-age 18
#   hshift verify -f examples/index-on-age.yaml
#
# On a cluster, source and targets are hbase://ZK/TABLE.
source: users
target: users-salted
key: salt(key, 4) + key
indexes:
  - target: users-by-age
    column: cf:age
    cover: [cf:name]
  - target: users-age-lists
    table: users_age_lists
    column: cf:age
    style: list

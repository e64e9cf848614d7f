<?xml version="1.0" encoding="UTF-8"?>
<!-- Lists the jars of Solr. install.sh copies them to .cache/solr/jars; Maven builds nothing. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hshift</groupId>
  <artifactId>test-solr</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.solr</groupId>
      <artifactId>solr-test-framework</artifactId>
      <version>9.10.1</version>
    </dependency>
  </dependencies>
</project>

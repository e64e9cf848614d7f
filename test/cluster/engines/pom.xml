<?xml version="1.0" encoding="UTF-8"?>
<!-- Lists the jars that YARN needs beside those of the test cluster. setup.sh copies them; Maven builds nothing. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hshift</groupId>
  <artifactId>test-engines</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-streaming</artifactId>
      <version>3.3.5</version>
    </dependency>
    <!-- The ResourceManager and the NodeManager do not start without it. -->
    <dependency>
      <groupId>javax.ws.rs</groupId>
      <artifactId>jsr311-api</artifactId>
      <version>1.1.1</version>
    </dependency>
  </dependencies>
</project>

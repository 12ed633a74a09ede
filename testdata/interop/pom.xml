<!-- Names the jars that give Spark its Delta support. Nothing is built from it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.alluvia</groupId>
  <artifactId>interop</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>io.delta</groupId>
      <!-- 4.2 is the version of pyspark in requirements.txt. -->
      <artifactId>delta-spark_4.2_2.13</artifactId>
      <version>4.4.1</version>
    </dependency>
  </dependencies>
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <configuration>
          <!-- Spark has the other dependencies, in the versions that it needs. -->
          <includeGroupIds>io.delta,io.unitycatalog</includeGroupIds>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>

<?xml version="1.0" encoding="UTF-8"?>
<!-- The fields of Solr's default schema that an index uses. -->
<schema name="index" version="1.6">
  <uniqueKey>id</uniqueKey>
  <field name="id" type="string" indexed="true" stored="true" required="true"/>
  <field name="_version_" type="long" indexed="false" stored="false"/>
  <dynamicField name="*_s" type="string" indexed="true" stored="true"/>
  <fieldType name="string" class="solr.StrField" sortMissingLast="true" docValues="true"/>
  <fieldType name="long" class="solr.LongPointField" docValues="true"/>
</schema>

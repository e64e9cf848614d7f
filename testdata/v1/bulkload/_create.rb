create "t",
  {NAME => "b"},
  {METADATA => {"hshift.key" => "reverse(key)"}, SPLITS => [
    '50000',
  ]}

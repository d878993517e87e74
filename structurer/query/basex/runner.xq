(:~
 : Runs a query on the open database, and writes JSON: its items, and their serialisation if it has output options.
 : An item is a number for a node of the corpus, and [kind, value] for anything else.
 : xquery:eval refuses updates, so the database stays true to its name.
 :)
declare variable $request external;

declare function local:xml($node as node()) as xs:string {
  if ($node instance of attribute()) then string($node) else serialize($node, map { 'method': 'xml', 'indent': 'no' })
};

declare function local:json($value as item()*) as xs:string {
  typeswitch ($value)
    case empty-sequence() return 'null'
    case xs:boolean return string($value)
    case xs:numeric return if (string($value) = ('NaN', 'INF', '-INF')) then local:json(string($value)) else string($value)
    case map(*) return
      let $entries := for $key in map:keys($value) order by string($key) return local:json(string($key)) || ':' || local:json($value($key))
      return '{' || string-join($entries, ',') || '}'
    case array(*) return '[' || string-join((1 to array:size($value)) ! local:json($value(.)), ',') || ']'
    case item() return serialize(string($value), map { 'method': 'json' })
    default return '[' || string-join($value ! local:json(.), ',') || ']'
};

let $corpus := .
let $request := parse-json($request)
let $variables := map:for-each($request?variables, function($name, $value) {
  map:entry($name, if ($value instance of array(*)) then $value?* else $value)
})
(: From BaseX 11 on, passing an error on needs a base URI. :)
let $options := map { 'pass': true(), 'base-uri': 'query' }
let $items := xquery:eval($request?source, map:merge(($variables, map:entry('', $corpus))), $options)
let $parameters :=
  <output:serialization-parameters>{
    map:for-each($request?output, function($name, $value) { element { 'output:' || $name } { attribute value { $value } } })
  }</output:serialization-parameters>
return '[[' || string-join(
  for $item in $items
  return
    if (not($item instance of node())) then '["value",' || local:json($item) || ']'
    else if (root($item) is $corpus) then string(db:node-pre($item))
    else '["xml",' || local:json(local:xml($item)) || ']',
  ','
) || '],' || local:json(if ($parameters/*) then serialize($items, $parameters) else ()) || ']'

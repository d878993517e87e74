(:~
 : For each value of a column, the documents that match a keyword query, and their share.
 :)
import module namespace words = "urn:structurer:words" at "words.xqm";

(:~ A keyword query, as for `structurer search`. :)
declare variable $words as xs:string external;
(:~ The name of a column, as an attribute of doc. :)
declare variable $column as xs:string external;
(:~ Only inside this tag. :)
declare variable $tag as xs:string external := 'doc';
(:~ Structurer fills these two in, so that the full-text index can be used. :)
declare variable $spellings as xs:string* external := ();
declare variable $indexed as xs:boolean? external := ();

let $query := words:read($words)
let $units := words:candidates(., $spellings, $indexed)/ancestor::*[name() = $tag]
let $hits := words:counts(
  ($units[words:holds(.//s, $query)]/ancestor-or-self::doc) ! string(@*[name() = $column])
)
let $documents :=
  if (/corpus/doc/@*[name() = $column]) then words:counts(/corpus/doc ! string(@*[name() = $column]))
  else error(xs:QName('local:column'), 'No document has the attribute ' || $column || '.')
for $value in map:keys($documents)
let $count := sum($hits($value))
order by $count descending, $value
return map { 'value': $value, 'hits': $count, 'documents': $documents($value), 'rate': round($count div $documents($value), 4) }

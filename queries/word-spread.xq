(:~
 : How the chunks that match a keyword query are spread over the leaf tags.
 :
 : A word with a large share in several tags is ambiguous, and gains most from a search inside a tag.
 :)
import module namespace words = "urn:structurer:words" at "words.xqm";

(:~ A keyword query, as for `structurer search`. :)
declare variable $words as xs:string external;
(:~ Structurer fills these two in, so that the full-text index can be used. :)
declare variable $spellings as xs:string* external := ();
declare variable $indexed as xs:boolean? external := ();

let $query := words:read($words)
let $chunks := (words:candidates(., $spellings, $indexed)/.)[words:holds(., $query)]
for $tag in distinct-values($chunks/../name())
let $inside := $chunks[name(..) = $tag]
order by count($inside) descending, $tag
return map {
  'tag': $tag,
  'chunks': count($inside),
  'documents': count($inside/ancestor::doc),
  'share': round(count($inside) div count($chunks), 3)
}

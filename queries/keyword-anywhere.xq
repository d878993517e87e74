(:~
 : The documents that match a keyword query, anywhere.
 :
 : The same as //doc[words:has-words(., $words)], through the full-text index.
 :)
import module namespace words = "urn:structurer:words" at "words.xqm";

(:~ A keyword query, as for `structurer search`. :)
declare variable $words as xs:string external;
(:~ The names of tags to leave out. :)
declare variable $not-in as xs:string* external := ();
(:~ Whether accents and hyphens count. :)
declare variable $exact as xs:boolean external := false();
(:~ Whether the other forms of each word match too. :)
declare variable $stem as xs:boolean external := false();
(:~ Structurer fills these two in, so that the full-text index can be used. :)
declare variable $spellings as xs:string* external := ();
declare variable $indexed as xs:boolean? external := ();

let $query := words:read($words)
let $chunks := words:candidates(., $spellings, $indexed)
return
  (: A single word stands in one chunk, so the rest of the document need not be read. :)
  if (map:contains($query?root, 'pattern') and not($query?phrases))
  then $chunks[words:holds(words:chunks-outside(., $not-in), $query)]/ancestor::doc
  else ($chunks/ancestor::doc)[words:holds(words:chunks-outside(., $not-in), $query)]

(:~
 : The documents that hold every word, anywhere.
 :
 : The same as //doc[words:has-words(., $words)], through the full-text index.
 :)
import module namespace words = "urn:structurer:words" at "words.xqm";

(:~ A keyword query: words, "a phrase", prefix*. :)
declare variable $words as xs:string external;
(:~ Whether accents count. :)
declare variable $exact as xs:boolean external := false();
(:~ Structurer fills these two in, so that the full-text index can be used. :)
declare variable $spellings as xs:string* external := ();
declare variable $indexed as xs:boolean? external := ();

let $terms := words:terms($words, $exact)
let $chunks := words:candidates(., $spellings, $indexed)
return
  (: One term stands in one chunk, so the rest of the document need not be read. :)
  if (count($terms) = 1) then $chunks[words:holds(., $terms, $exact)]/ancestor::doc
  else ($chunks/ancestor::doc)[words:holds(., $terms, $exact)]

(:~
 : The documents in which one element of a tag holds every word.
 :
 : The same as //doc[.//TAG[words:has-words(., $words)]], through the full-text index.
 :)
import module namespace words = "urn:structurer:words" at "words.xqm";

(:~ A keyword query: words, "a phrase", prefix*. :)
declare variable $words as xs:string external;
(:~ The name of a tag. :)
declare variable $tag as xs:string external;
(:~ Whether accents count. :)
declare variable $exact as xs:boolean external := false();
(:~ Structurer fills these two in, so that the full-text index can be used. :)
declare variable $spellings as xs:string* external := ();
declare variable $indexed as xs:boolean? external := ();

let $terms := words:terms($words, $exact)
let $chunks := words:candidates(., $spellings, $indexed)[ancestor-or-self::*/name() = $tag]
(: One term stands in one chunk, so the rest of the element need not be read. :)
let $units := if (count($terms) = 1) then $chunks else $chunks/ancestor-or-self::*[name() = $tag]
return $units[words:holds(., $terms, $exact)]/ancestor-or-self::doc

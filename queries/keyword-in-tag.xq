(:~
 : The documents in which one element of a tag matches a keyword query.
 :
 : The same as //doc[.//TAG[words:has-words(., $words)]], through the full-text index.
 :)
import module namespace words = "urn:structurer:words" at "words.xqm";

(:~ A keyword query, as for `structurer search`. :)
declare variable $words as xs:string external;
(:~ The name of a tag, or of several. :)
declare variable $tag as xs:string+ external;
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
let $chunks := words:candidates(., $spellings, $indexed)[ancestor-or-self::*/name() = $tag]
(: A single word stands in one chunk, so the rest of the element need not be read. :)
let $is-one-word := map:contains($query?root, 'pattern') and not($query?phrases)
let $units := if ($is-one-word) then $chunks else $chunks/ancestor-or-self::*[name() = $tag]
return $units[words:holds(words:chunks-outside(., $not-in), $query)]/ancestor-or-self::doc

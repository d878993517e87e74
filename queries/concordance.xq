(:~
 : Each use of a word or a phrase, with the text on either side of it in its chunk.
 :)
import module namespace words = "urn:structurer:words" at "words.xqm";

(:~ A word, a prefix* or several words in a row. :)
declare variable $words as xs:string external;
(:~ Only inside this tag. :)
declare variable $tag as xs:string external := 'doc';
(:~ The most characters on each side. :)
declare variable $width as xs:integer external := 40;
(:~ Structurer fills these two in, so that the full-text index can be used. :)
declare variable $spellings as xs:string* external := ();
declare variable $indexed as xs:boolean? external := ();

let $phrase := words:read('"' || translate($words, '"“”„', '') || '"')
for $chunk in words:candidates(., $spellings, $indexed)/.
where $chunk/ancestor-or-self::*/name() = $tag
for $use in words:uses($chunk, $phrase)
let $parts := words:gaps-and-words($chunk)
let $left := string-join($parts[position() < 2 * $use(1)])
return map {
  'id': string($chunk/ancestor::doc/@id),
  'tag': name($chunk/..),
  'left': substring($left, string-length($left) - $width + 1),
  'match': string-join($parts[position() = 2 * $use(1) to 2 * $use(2)]),
  'right': substring(string-join($parts[position() > 2 * $use(2)]), 1, $width)
}

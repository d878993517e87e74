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

let $phrase := words:terms('"' || translate($words, '"“”„', '') || '"', false())
let $length := count(tokenize($phrase))
for $chunk in words:candidates(., $spellings, $indexed)/.
where $chunk/ancestor-or-self::*/name() = $tag and words:holds($chunk, $phrase, false())
let $parts := analyze-string($chunk, $words:SPACED_WORD || '|' || $words:UNSPACED_WORD, 'j')/*
let $found := $parts[self::*:match]
for $first at $place in $found
let $last := $found[$place + $length - 1]
where $last and starts-with(words:folded(string-join(subsequence($found, $place, $length), ' '), false()), $phrase)
let $left := string-join($parts[. << $first])
return map {
  'id': string($chunk/ancestor::doc/@id),
  'tag': name($chunk/..),
  'left': substring($left, string-length($left) - $width + 1),
  'match': string-join($parts[not(. << $first or . >> $last)]),
  'right': substring(string-join($parts[. >> $last]), 1, $width)
}

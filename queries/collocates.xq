(:~
 : The words that stand near a word or a phrase in its chunk, by their log Dice.
 :
 : Log Dice is 14 + log2(2 × uses near ÷ (uses of the query + all uses of the word)). Every count is inside the tag.
 :)
import module namespace words = "urn:structurer:words" at "words.xqm";

(:~ A keyword query, as for `structurer search`. :)
declare variable $words as xs:string external;
(:~ Only inside this tag. :)
declare variable $tag as xs:string external := 'doc';
(:~ How many words on each side count as near. :)
declare variable $span as xs:integer external := 4;
(:~ The fewest uses near the query. :)
declare variable $least as xs:integer external := 3;
(:~ How many words to list. :)
declare variable $top as xs:integer external := 20;
(:~ Structurer fills these two in, so that the full-text index can be used. :)
declare variable $spellings as xs:string* external := ();
declare variable $indexed as xs:boolean? external := ();

let $query := words:read($words)
let $found :=
  for $chunk in words:candidates(., $spellings, $indexed)/.
  where $chunk/ancestor::*/name() = $tag
  let $uses := words:uses($chunk, $query)
  let $near := $uses ! (?1 - $span to ?2 + $span)
  let $own := $uses ! (?1 to ?2)
  return map { 'uses': count($uses), 'near': words:words($chunk)[position() = $near and not(position() = $own)] }
let $uses := sum($found?uses)
let $near := words:counts($found?near)
let $everywhere := words:counts(//s[ancestor::*/name() = $tag] ! words:words(.)[map:contains($near, .)])
let $ranked :=
  for $word in map:keys($near)
  where $near($word) >= $least
  let $dice := 14 + math:log(2 * $near($word) div ($uses + $everywhere($word))) div math:log(2)
  order by $dice descending, $word
  return map { 'word': $word, 'near': $near($word), 'uses': $everywhere($word), 'log_dice': round($dice, 2) }
return subsequence($ranked, 1, $top)

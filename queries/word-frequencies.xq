(:~
 : The commonest words of each leaf tag.
 :
 : The rate is in uses for 10,000 words of the tag, and the share is the tag's part of all the word's uses.
 :)
import module namespace words = "urn:structurer:words" at "words.xqm";

(:~ Only inside this tag. :)
declare variable $tag as xs:string external := 'doc';
(:~ How many words for each tag. :)
declare variable $top as xs:integer external := 20;

let $leaves :=
  for $chunk in //s
  group by $leaf := name($chunk/..)
  order by $leaf
  return map {
    'name': $leaf,
    'is-wanted': head($chunk)/ancestor::*/name() = $tag,
    'counts': words:counts($chunk ! words:words(.))
  }
for $leaf in $leaves[?is-wanted]
let $size := sum($leaf?counts?*)
let $ranked :=
  for $word in map:keys($leaf?counts)
  order by $leaf?counts($word) descending, $word
  return $word
for $word in subsequence($ranked, 1, $top)
let $uses := $leaf?counts($word)
return map {
  'tag': $leaf?name,
  'word': $word,
  'uses': $uses,
  'rate': round(10000 * $uses div $size, 1),
  'share': round($uses div sum($leaves ! ?counts($word)), 3)
}

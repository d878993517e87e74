(:~
 : Test 2 as sets: keywords anywhere against keywords inside a tag, for each topic and on average.
 :
 : It reads the topics.ini and topics.qrels that `structurer evaluate search --export` writes, or any whose topics
 : have keywords and tags, and gives the set figures of `structurer evaluate search --json`.
 :)
import module namespace words = "urn:structurer:words" at "words.xqm";

(:~ The text of a topics file. :)
declare variable $topics as xs:string external;
(:~ The text of a TREC relevance file. :)
declare variable $qrels as xs:string external;
(:~ Who or what judged. :)
declare variable $judged-by as xs:string external := 'an unrecorded judge';

(:~ The lines of a file, without blank ones and comments. :)
declare function local:lines($text as xs:string) as xs:string* {
  (tokenize(translate($text, '&#xFEFF;', ''), '[\r\n]') ! normalize-space())[.][not(matches(., '^[#;]'))]
};

(:~ Each topic as a map from "id" and its keys to their values. :)
declare function local:topics($text as xs:string) as map(*)* {
  for tumbling window $lines in local:lines($text) start $head when matches($head, '^\[.+\]$')
  let $topic := map:merge((
    map { 'id': normalize-space(replace($head, '^.|.$', '')) },
    for $line in tail($lines)
    return map { lower-case(replace($line, ' ?[=:].*', '')): replace($line, '^[^=:]*[=:] ?| [#;].*', '') }
  ))
  let $is-plain := not(map:keys($topic)[matches(., '^(not-in|where|exact|stem)')])
  return if ($is-plain and map:contains($topic, 'keywords') and map:contains($topic, 'tag')) then $topic else error(
    xs:QName('local:topic'),
    'Topic [' || $topic?id || '] needs keywords and a tag, and no other limit. `evaluate search --export` turns fields into tags.'
  )
};

(:~ A document's id as TREC files write it. :)
declare function local:id($doc as element(doc)) as xs:string {
  if (not(matches($doc/@id, '[\s\x1c-\x1f\x85\p{Z}]', 'j'))) then string($doc/@id) else string-join(
    for $character in string-to-codepoints($doc/@id) ! codepoints-to-string(.)
    return if (matches($character, '[\s\x1c-\x1f\x85\p{Z}]', 'j')) then encode-for-uri($character) else $character
  )
};

(:~ One answer's figures. Unjudged documents count neither for nor against, and an empty answer scores 0. :)
declare function local:score($docs as element(doc)*, $grades as map(*)) as map(*) {
  let $judged := $docs ! $grades(local:id(.))
  let $right := xs:double(count($judged[.]))
  let $relevant := count($grades?*[.])
  let $precision := if (empty($docs)) then 0e0 else if (exists($judged)) then $right div count($judged) else ()
  let $recall := if (exists($precision) and $relevant > 0) then $right div $relevant else ()
  return map {
    'returned': count($docs),
    'relevant': xs:integer($right),
    'unjudged': count($docs) - count($judged),
    'precision': $precision,
    'recall': $recall,
    'f1': $recall ! (if (. = 0) then 0e0 else 2 * $precision * . div ($precision + .))
  }
};

(:~ The probability that Student's t with $freedom degrees lies within ±$t, as a finite series in cos² θ. :)
declare function local:within($t as xs:double, $freedom as xs:integer) as xs:double {
  let $angle := math:atan($t div math:sqrt($freedom))
  let $odd := $freedom mod 2
  let $series := fold-right(1 to $freedom idiv 2, 0e0, function($k, $rest) {
    1 + $rest * math:pow(math:cos($angle), 2) * (2 * $k - 1 + $odd) div (2 * $k + $odd)
  })
  return if ($odd = 1)
    then 2 * ($angle + math:sin($angle) * math:cos($angle) * $series) div math:pi()
    else math:sin($angle) * $series
};

(:~ The t that holds 95%, by bisection. It is under 13 for any degrees of freedom. :)
declare function local:critical($freedom as xs:integer) as xs:double {
  fold-left(1 to 50, 0e0, function($low, $step) {
    let $middle := $low + 13 div math:pow(2, $step)
    return if (local:within($middle, $freedom) < 0.95) then $middle else $low
  })
};

(:~ Both means, the gain, its 95% interval and a paired t-test. The last two need gains that vary. :)
declare function local:compare($before as xs:double*, $after as xs:double*) as map(*) {
  let $gains := for-each-pair($before, $after, function($b, $a) { $a - $b })
  let $gain := avg($gains)
  let $freedom := count($gains) - 1
  let $error :=
    if (max($gains) - min($gains) >= 1e-12)
    then math:sqrt(sum($gains ! math:pow(. - $gain, 2)) div $freedom div count($gains))
    else ()
  let $margin := $error ! (. * local:critical($freedom))
  return map {
    'keyword_only': avg($before),
    'in_tag': avg($after),
    'gain': $gain,
    'low': $gain - $margin,
    'high': $gain + $margin,
    'p_value': $error ! max((0e0, 1 - local:within(abs($gain) div ., $freedom)))
  }
};

let $docs := /corpus/doc
let $ids := map:merge($docs ! map { local:id(.): true() })
let $all := local:topics($topics)
let $queries := words:read($all?keywords)
let $names := distinct-values(($docs//s/ancestor::*) ! name())
let $grades := map:merge(
  for $line in local:lines($qrels)
  let $cells := tokenize($line, ' ')
  let $row := if (count($cells) = 4) then [$cells[3], xs:integer($cells[4]) > 0]
    else error(xs:QName('local:qrels'), 'Expected TOPIC 0 DOCUMENT GRADE, not: ' || $line)
  (: A negative grade means unjudged. :)
  where xs:integer($cells[4]) >= 0
  group by $topic := $cells[1]
  return map { $topic: map:merge($row[$ids(?1)] ! map { ?1: ?2 }) }
)
let $scores :=
  for $topic at $place in $all
  let $query := $queries[$place]
  let $tags :=
    for $tag in tokenize(translate($topic?tag, ',', ' '))
    return if ($tag = $names) then $tag else error(xs:QName('local:tag'), 'No chunk has the tag ' || $tag || '.')
  let $anywhere := $docs[words:holds(.//s, $query)]
  let $inside := $docs[.//*[name() = $tags][words:holds(.//s, $query)]]
  let $own := ($grades($topic?id), map {})[1]
  return map {
    'id': $topic?id,
    'relevant': count($own?*[.]),
    'pooled': map:size($own) < count($docs),
    'keyword_only': local:score($anywhere, $own),
    'in_tag': local:score($inside, $own)
  }
(: Both means are over the same topics: those where every figure is known. :)
let $known := $scores[exists(?keyword_only?f1) and exists(?in_tag?f1)]
return map {
  'judged_by': $judged-by,
  'pooled': $scores?pooled = true(),
  'topics': array { $scores ! map:remove(., 'pooled') },
  'averaged': count($known),
  'means': map:merge(
    for $measure in ('precision', 'recall', 'f1')
    return map { $measure: local:compare($known?keyword_only?($measure), $known?in_tag?($measure)) }
  )
}

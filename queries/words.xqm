(:~
 : Keyword queries, for XQuery. Structurer parses each one into regular expressions, and this module runs them on
 : folded text. BaseX's own full-text rule differs: it takes "cœur" for "cour", and a run of Chinese for one word.
 : Patterns with the flag j are in Java's syntax.
 :)
module namespace words = "urn:structurer:words";

(:~ By its text, each query that Structurer has parsed. Empty where something else runs the XQuery. :)
declare variable $words:PARSED as map(*)? external := ();

(:~ Scripts that put no space between words. Each of their characters is a word. :)
declare variable $words:UNSPACED :=
  '[\p{IsHan}\p{IsHiragana}\p{IsKatakana}\u30fc\p{IsThai}\p{IsLao}\p{IsKhmer}\p{IsMyanmar}]';
declare variable $words:INVISIBLE := '\u00ad\u200c\u200d\u2060\ufe00-\ufe0f';
declare variable $words:SPACED_LETTER := '[\p{L}\p{Nd}\p{Nl}&amp;&amp;[^' || $words:UNSPACED || ']]';
declare variable $words:SPACED_WORD :=
  $words:SPACED_LETTER || '[' || $words:SPACED_LETTER || '\p{M}' || $words:INVISIBLE || ']*+';
declare variable $words:UNSPACED_WORD :=
  '[\p{L}\p{Nd}\p{Nl}&amp;&amp;' || $words:UNSPACED || '][\p{M}\uff9e\uff9f]*+';
declare variable $words:WORD := $words:SPACED_WORD || '|' || $words:UNSPACED_WORD;

(:~ A text cut into gaps, at the odd places, and the words between them. This is much faster than analyze-string. :)
declare function words:gaps-and-words($text as xs:string) as xs:string* {
  tokenize(replace(replace($text, '[\t\n]', ' '), $words:WORD, '&#9;$0&#9;', 'j'), '&#9;')
};

(:~ A word blind to case and, unless $exact, to accents and ligatures. :)
declare function words:fold($word as xs:string, $exact as xs:boolean) as xs:string {
  (: Going through capitals turns ß into ss. It must not turn the dotless ı into i. :)
  let $parts := tokenize(lower-case(normalize-unicode($word, 'NFKC')), 'ı') ! lower-case(upper-case(.))
  let $lowered := normalize-unicode(translate(string-join($parts, 'ı'), 'ς', 'σ'), 'NFKC')
  let $cased := replace($lowered, '[^\p{L}\p{N}\p{M}]|[' || $words:INVISIBLE || ']', '', 'j')
  let $folded := if ($exact) then $cased else (
    normalize-unicode($cased, 'NFD')
    => replace('[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670]', '', 'j')
    => replace('œ', 'oe') => replace('æ', 'ae') => translate('øłđħı', 'oldhi')
    => normalize-unicode('NFC')
  )
  return if ($folded) then $folded else $word
};

(:~ A chunk on one line, with each word folded, and a space between words that touch. :)
declare function words:folded-text($text as xs:string, $exact as xs:boolean) as xs:string {
  if (matches($text, '[^\x00-\x7f]', 'j')) then string-join(
    let $parts := words:gaps-and-words($text)
    for $part at $place in $parts
    return
      if ($place mod 2 = 0) then (if (matches($part, '[^a-zA-Z0-9]')) then words:fold($part, $exact) else lower-case($part))
      else if ($part = '') then ' '[$place < count($parts)]
      else $part => replace('[\u2010-\u2013\u2212]', '-', 'j') => replace('[\p{N}\p{M}]', '&#xFFFD;', 'j')
  ) else translate(lower-case($text), '&#10;', ' ')
};

(:~ The folded words of a text. :)
declare function words:words($text as xs:string) as xs:string* {
  tokenize(replace(words:folded-text($text, false()), '[^\p{L}\p{N}\p{M}]+', ' ', 'j'))
};

(:~ How often each string stands. :)
declare function words:counts($strings as xs:string*) as map(xs:string, xs:integer) {
  map:merge(for $string in $strings group by $key := $string return map { $key: count($string) })
};

(:~ Whether a chunk was cut from the next at a bare space, so that a phrase may run on. :)
declare function words:runs-on($chunk as item(), $next as item()) as xs:boolean {
  matches(string($chunk), '[\p{L}\p{N}\p{M}#+%°\p{Sc}]\z', 'j') and matches(string($next), '^[\p{L}\p{Nd}\p{Nl}]', 'j') and (
    let $gap := head($chunk/following::text())
    return matches($gap, '^\p{Zs}+\z', 'j') and head($gap/following-sibling::*[1]/descendant-or-self::s) is $next
  )
};

(:~ Whether some chunks, taken together, match a part of a query. :)
declare function words:is-true($chunks as item()*, $text as xs:string, $part as map(*), $query as map(*)) as xs:boolean {
  if (map:contains($part, 'pattern')) then matches($text, $part?pattern, 'j')
  else if (map:contains($part, 'any')) then (some $one in $part?any?* satisfies words:is-true($chunks, $text, $one, $query))
  else if (map:contains($part, 'all')) then (
    (every $one in $part?all?* satisfies words:is-true($chunks, $text, $one, $query))
    and not(some $one in $part?without?* satisfies words:is-true($chunks, $text, $one, $query))
  ) else (
    some $element in $chunks[. instance of element(s)]/ancestor::*[name() = $part?tag]
    satisfies words:holds($chunks intersect $element//s, map:put($query, 'root', $part?part))
  )
};

(:~ Whether some chunks, taken together, match a query that words:read gave. :)
declare function words:holds($chunks as item()*, $query as map(*)) as xs:boolean {
  let $text := string-join(
    for $chunk at $place in $chunks
    return (
      if ($place > 1 and $query?phrases and words:runs-on($chunks[$place - 1], $chunk)) then ' ' else '&#10;',
      words:folded-text(string($chunk), $query?exact)
    )
  )
  return words:is-true($chunks, $text, $query?root, $query)
};

(:~ The chunks of an element. Anything that holds none is one chunk itself. :)
declare function words:chunks($item as item()) as item()+ {
  let $chunks := if ($item instance of node()) then $item/descendant-or-self::s else ()
  return if (exists($chunks)) then $chunks else $item
};

(:~ The chunks of an element, less those in some tags. :)
declare function words:chunks-outside($element as element(), $tags as xs:string*) as element(s)* {
  $element/descendant-or-self::s[empty($tags) or not(ancestor::*/name() = $tags)]
};

(:~ Without Structurer, as in BaseX's GUI: only words, "phrases" and prefixes*, each in the spelling given. :)
declare function words:plain($query as xs:string) as map(*) {
  let $patterns :=
    for $term in analyze-string($query, '"[^"]*"|[^ "]+')/*:match
    let $words := string-join(words:words($term), '[^\p{L}\p{N}\p{M}\n]+')
    where $words
    return '(?<![\p{L}\p{N}\p{M}])' || $words || (if (contains($term, '*')) then '[\p{L}\p{N}\p{M}]*' else '(?![\p{L}\p{N}\p{M}])')
  return
    if (empty($patterns) or matches($query, '[^\p{L}\p{N}\p{M} "*]|\b(AND|OR|NOT)\b', 'j'))
    then map { 'error': "Only Structurer can read the query '" || $query || "'. Run this with: structurer xquery" }
    else map {
      'root': map { 'all': array { $patterns ! map { 'pattern': . } }, 'without': [] },
      'patterns': array { $patterns }, 'exact': false(), 'phrases': true()
    }
};

(:~ Keyword queries, parsed. At the error words:unread, Structurer parses those that it lists and starts again. :)
declare function words:read($queries as xs:string*) as map(*)* {
  let $unread := $words:PARSED ! distinct-values($queries)[not(map:contains($words:PARSED, .))]
  return
    if (exists($unread))
    then error(xs:QName('words:unread'), string-join($unread ! string-join(string-to-codepoints(.), ' '), ';') || '.')
    else
      for $query in $queries
      let $parsed := if (exists($words:PARSED)) then $words:PARSED($query) else words:plain($query)
      return if (map:contains($parsed, 'error')) then error(xs:QName('words:malformed'), $parsed?error) else $parsed
};

(:~ Whether one of the items matches one of the keyword queries. :)
declare function words:has-words($items as item()*, $queries as item()*) as xs:boolean {
  some $query in words:read($queries ! string()), $item in $items satisfies words:holds(words:chunks($item), $query)
};

(:~ The uses of a query's terms in one chunk, each as the places of its first and last word. :)
declare function words:uses($chunk as xs:string, $query as map(*)) as array(xs:integer)* {
  let $text := translate(words:folded-text($chunk, $query?exact), '&#9;', ' ')
  let $parts := tokenize(replace($text, string-join($query?patterns?*, '|'), '&#9;$0&#9;', 'j'), '&#9;')
  let $sizes := $parts ! count(tokenize(replace(., '[^\p{L}\p{N}\p{M}]+', ' ', 'j')))
  for $place in (1 to count($parts))[. mod 2 = 0]
  let $before := sum(subsequence($sizes, 1, $place - 1))
  return [$before + 1, $before + $sizes[$place]]
};

(:~
 : The chunks that may hold one of some spellings: from the full-text index if it knows them all, and else by a
 : scan. Every chunk, where $indexed is empty because nobody gave the spellings.
 :)
declare function words:candidates(
  $corpus as document-node(), $spellings as xs:string*, $indexed as xs:boolean?
) as element(s)* {
  if (empty($indexed)) then $corpus//s
  else if ($indexed) then ft:search(db:name($corpus), $spellings)/ancestor::s
  else $corpus//s[some $text in (string(), lower-case(.)), $spelling in $spellings satisfies contains($text, $spelling)]
};

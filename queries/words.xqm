(:~
 : Structurer's rule for matching words, for XQuery. BaseX's own full-text rule differs: it takes "cœur" for
 : "cour", and a run of Chinese for one word. Patterns with the flag j are in Java's syntax.
 :)
module namespace words = "urn:structurer:words";

(:~ Scripts that put no space between words. Each of their characters is a word. :)
declare variable $words:UNSPACED :=
  '[\p{IsHan}\p{IsHiragana}\p{IsKatakana}\u30fc\p{IsThai}\p{IsLao}\p{IsKhmer}\p{IsMyanmar}]';
declare variable $words:INVISIBLE := '\u00ad\u200c\u200d\u2060\ufe00-\ufe0f';
declare variable $words:SPACED_LETTER := '[\p{L}\p{Nd}\p{Nl}&amp;&amp;[^' || $words:UNSPACED || ']]';
declare variable $words:SPACED_WORD :=
  $words:SPACED_LETTER || '[' || $words:SPACED_LETTER || '\p{M}' || $words:INVISIBLE || ']*+';
declare variable $words:UNSPACED_WORD :=
  '[\p{L}\p{Nd}\p{Nl}&amp;&amp;' || $words:UNSPACED || '][\p{M}\uff9e\uff9f]*+';

(:~ The stretches of a text that match a pattern. This is much faster than analyze-string. :)
declare function words:find($text as xs:string, $pattern as xs:string) as xs:string* {
  let $between-tabs := replace(translate($text, '&#9;', ' '), $pattern, '&#9;$0&#9;', 'j')
  return tokenize($between-tabs, '&#9;')[position() mod 2 = 0]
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

(:~ The folded words of a text, with a space before and after each. :)
declare function words:folded($text as xs:string, $exact as xs:boolean) as xs:string {
  if (matches($text, '[^\x00-\x7f]', 'j')) then (
    let $words :=
      for $word in words:find($text, $words:SPACED_WORD || '|' || $words:UNSPACED_WORD)
      return if (matches($word, '[^a-zA-Z0-9]')) then words:fold($word, $exact) else lower-case($word)
    return string-join(('', $words, ''), ' ')
  ) else replace(' ' || lower-case($text) || ' ', '[^a-z0-9]+', ' ')
};

(:~ The terms of a keyword query, each as the substring that it makes in the folded words of a matching text. :)
declare function words:terms($query as xs:string, $exact as xs:boolean) as xs:string* {
  let $plain := replace(translate($query, '“”„', '"""'), '[\s\u0085\p{Z}]', ' ', 'j')
  for $piece in analyze-string($plain, '"[^"]*"\*?|[^ "]+')/*:match/string()
  let $runs :=
    if (starts-with($piece, '"')) then $piece
    else words:find($piece, '(?:' || $words:UNSPACED_WORD || ')++|' || $words:SPACED_WORD)
  for $run at $place in $runs
  let $term := words:folded($run, $exact)
  let $is-prefix := $place = count($runs) and matches($piece, '\*( *")?$')
  where normalize-space($term)
  return if ($is-prefix) then substring($term, 1, string-length($term) - 1) else $term
};

(:~ Whether a node or a value holds every term. A chunk is one text node, so a phrase stays in one chunk. :)
declare function words:holds($item as item(), $terms as xs:string*, $exact as xs:boolean) as xs:boolean {
  let $chunks := if ($item instance of element() or $item instance of document-node()) then $item//text() else $item
  return exists($terms) and (
    every $term in $terms satisfies
    some $chunk in $chunks satisfies contains(words:folded(string($chunk), $exact), $term)
  )
};

(:~ Whether one of the items matches one of the keyword queries. :)
declare function words:has-words($items as item()*, $queries as item()*) as xs:boolean {
  some $query in $queries satisfies (
    let $terms := words:terms(string($query), false())
    return if (empty($terms))
      then error(xs:QName('words:empty'), "The query '" || $query || "' holds no word.")
      else some $item in $items satisfies words:holds($item, $terms, false())
  )
};

(:~
 : The chunks that may hold one of a word's spellings: from the full-text index if it knows them all, and else by a
 : scan. Every chunk, where $indexed is empty because nobody gave the spellings.
 :)
declare function words:candidates(
  $corpus as document-node(), $spellings as xs:string*, $indexed as xs:boolean?
) as element(s)* {
  if (empty($indexed)) then $corpus//s
  else if ($indexed) then ft:search(db:name($corpus), $spellings)/parent::s
  else $corpus//s[some $spelling in $spellings satisfies contains(., $spelling)]
};

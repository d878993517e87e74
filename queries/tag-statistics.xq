(:~
 : For each tag: its documents, elements and chunks, its share of all chunks, and their mean confidence.
 :)
declare variable $all := count(//s);

for $element in /corpus/doc//*[not(self::s)]
group by $path := string-join($element/ancestor-or-self::*[ancestor::doc]/name(), '/')
let $chunks := $element//s
order by $path
return map {
  'tag': $path,
  'documents': count($element/ancestor::doc),
  'elements': count($element),
  'chunks': count($chunks),
  'share': round(count($chunks) div $all, 3),
  'confidence': round(avg($chunks/@p), 3)
}

(:~
 : The commonest orders in which the leaf tags first appear in a document.
 :)

(:~ How many orders to list. :)
declare variable $top as xs:integer external := 10;
declare variable $all := count(/corpus/doc[*]);

for $document in /corpus/doc[*]
let $leaves := $document//*[s]/name()
let $firsts := for $leaf at $place in $leaves where index-of($leaves, $leaf)[1] = $place return $leaf
group by $order := string-join($firsts, ' > ')
order by count($document) descending, $order
count $rank
where $rank <= $top
return map { 'order': $order, 'documents': count($document), 'share': round(count($document) div $all, 3) }

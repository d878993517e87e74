<corpus xml:space="preserve">
<doc id="synthetic-0001" source="synthetic"><setting><s p="1.00" entropy="0.00" clusters="1 1 1 1" heading="true"><head>Setting</head></s>

<s p="1.00" entropy="3.03" clusters="1 1 1 1">The hotel looks out on the valley and the palm groves.</s> <s p="1.00" entropy="2.58" clusters="1 1 1 1">The <place kind="shore">beach</place> lies 700 metres away.</s></setting>

<rates><basic><s p="0.73" entropy="0.00" clusters="1 2 2 2" heading="true"><head>Rates</head></s>

<s p="0.92" entropy="2.00" clusters="2 2 2 2">Return flights from Paris.</s></basic> <options><s p="0.97" entropy="3.46" clusters="2 2 3 4">A stay of 3 nights, transfers included, for €230 per person.</s> <s p="0.91" entropy="3.17" clusters="2 2 3 4">8 nights with full board from €860 per person.</s></options> <basic><s p="0.95" entropy="3.17" clusters="2 2 3 4">The package costs 390 euros per person in October.</s> <s p="0.99" entropy="3.17" clusters="2 2 3 3">Airport taxes and ransfers are included in the price.</s></basic>

<options><s p="0.89" entropy="2.81" clusters="2 3 4 5">Single room supplement of €53 per person.</s> <s p="0.98" entropy="3.00" clusters="2 3 4 5">Add a guided tour for an extra €390.</s> <s p="0.93" entropy="2.81" clusters="2 3 4 5">Optional beach dinner at €35 per adult.</s></options></rates></doc>
<doc id="synthetic-0002" source="synthetic"><setting><s p="1.00" entropy="0.00" clusters="1 1 1 1" heading="true"><head>Setting</head></s>

<s p="1.00" entropy="2.81" clusters="1 1 1 1">A unspoilt location, close to the cliffs.</s> <s p="1.00" entropy="3.00" clusters="1 1 1 1">The <place kind="shore">beach</place> is 200 metres from your hotel.</s></setting>

<rates><basic><s p="0.73" entropy="0.00" clusters="1 2 2 2" heading="true"><head>Rates</head></s>

<s p="1.00" entropy="3.32" clusters="2 2 3 3">Airport taxes and service charges are included in the package.</s> <s p="0.96" entropy="3.00" clusters="2 2 3 4">The package costs €74 per person in July.</s></basic> <options><s p="0.98" entropy="3.46" clusters="2 2 3 4">A stay of 2 nights, transfers included, at 85 euros each.</s>

<s p="0.99" entropy="4.12" clusters="2 3 4 5">Optional diving course at 280 euros per person and per week Car hire is available on request, from 85 euros.</s></options></rates></doc>
<doc id="synthetic-0003" source="synthetic"><setting><s p="1.00" entropy="0.00" clusters="1 1 1 1" heading="true"><head>Setting</head></s>

<s p="1.00" entropy="3.17" clusters="1 1 1 1">Set among mountains, a short walk from the lighthouse.</s></setting>

<rates><basic><s p="0.73" entropy="0.00" clusters="1 2 2 2" heading="true"><head>Rates</head></s>

<s p="0.95" entropy="3.00" clusters="2 2 3 4">The package covers breakfast and dinner every day.</s> <s p="0.91" entropy="3.17" clusters="2 2 3 4">The price is 65 euros per person in April.</s></basic>

<options><s p="0.99" entropy="3.46" clusters="2 3 4 5">Book an optional cookery class for a supplement of 390 euros.</s></options></rates></doc>
<doc id="synthetic-0005" source="synthetic"><setting><s p="1.00" entropy="0.00" clusters="1 1 1 1" heading="true"><head>Setting</head></s>

<s p="1.00" entropy="2.95" clusters="1 1 1 1">The river is a few steps from the club!</s> <s p="1.00" entropy="2.81" clusters="1 1 1 1">A peaceful setting, close to the hills.</s> <s p="1.00" entropy="3.03" clusters="1 1 1 1">The club looks out on the coast and the pine woods.</s></setting>

<rates><basic><s p="0.73" entropy="0.00" clusters="1 2 2 2" heading="true"><head>Rates</head></s></basic>

<options><s p="0.89" entropy="3.28" clusters="2 2 3 4">6 nights with breakfast from €830 per person and per week.</s></options> <basic><s p="0.98" entropy="2.81" clusters="2 2 3 4">The price covers flights, transfers and breakfast.</s></basic>

<options><s p="0.91" entropy="2.81" clusters="2 3 4 5">Optional candlelit dinner at €97 per person!</s> <s p="0.99" entropy="3.42" clusters="2 3 4 5">On request, a cookery class at €630 per person and per week.</s> <s p="0.98" entropy="3.17" clusters="2 3 4 5">Bicycle hire is available on request, at 75 euros.</s> <s p="0.87" entropy="3.00" clusters="2 3 4 5">An extra night costs 25 euros per adult.</s></options></rates></doc>
<doc id="synthetic-cœur"><setting><s p="0.58" entropy="2.32" clusters="1 1 3 4">Au cœur de l’été.</s></setting>&#13;
<rates><basic><s p="0.26" entropy="1.58" clusters="2 3 4 5">• Straße 海边</s></basic></rates></doc>
</corpus>

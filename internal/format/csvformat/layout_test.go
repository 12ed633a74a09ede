package csvformat_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/format"
	"github.com/alluvia-dev/alluvia/internal/format/formattest"
	"github.com/alluvia-dev/alluvia/internal/habit"
)

// layoutCase is a file and its table, with ¦ between cells and / between rows. If the file is
// to be quarantined, doubt has words of the reason, and the table is what the first advice gives.
type layoutCase struct {
	name, file, options, text string
	known                     habit.Table
	doubt, want               string
	// malformed has the line and the cause of the one malformed record.
	malformed, margins string
}

const iisStart = "#Software: Microsoft Internet Information Services 10.0\r\n#Date: 2026-03-01 00:00:00\r\n"

var layoutCases = []layoutCase{
	{
		name: "a lone trailing separator is a field", text: "id,amount,currency,note\n1,1,200,EUR,\n2,5,EUR,x",
		want: "id¦amount¦currency¦note/2¦5¦EUR¦x", malformed: "line 2: it has 5 fields, and the header has 4",
	},
	{
		name: "one more than the habit is a field", text: "id,n,note\n1,2,,\n2,1,200,,\n3,4,x,\n4,5,y,\n",
		want: "id¦n¦note/1¦2¦/3¦4¦x/4¦5¦y", malformed: "line 3: it has 5 fields",
	},
	{name: "trailing separators by option", options: "ignoreTrailingSeparators=true", text: "a,b\n1,2,,\n3,4\n5,6,\n", want: "a¦b/1¦2/3¦4/5¦6"},
	{
		name: "one row makes no new habit", known: habit.Table{Separator: ","}, text: "id,n,note\n1,1,200,\n",
		doubt: "the header has 3 fields, the rows 4", want: "id¦n¦note/1¦1¦200",
	},
	{name: "text after a quote", text: "a,b\n1,\"x\"y\n2,z\n", want: "a¦b/2¦z", malformed: "line 2: text follows a closing quote"},

	{name: "a comma in a name and in numbers", text: "Name;Preis (EUR, netto)\nSchraube;4,25", want: "Name¦Preis (EUR, netto)/Schraube¦4,25"},
	{name: "tabs beside commas", file: "a.tsv", text: "id\tlat,lon\n1\t48.1,11.5\n", want: "id¦lat,lon/1¦48.1,11.5"},
	{name: "a tie", text: "a;b,c\nx;y,z\n", doubt: `sep[a.csv]=;`, want: "a;b¦c/x;y¦z"},
	{name: "the stream settles a tie", file: "a", known: habit.Table{Separator: ";"}, text: "a;b,c\nx;y,z\n", want: "a¦b,c/x¦y,z"},
	{name: "the stream settles a tie against the name", known: habit.Table{Separator: ";"}, text: "a;b,c\nx;y,z\n", want: "a¦b,c/x¦y,z"},
	{name: "the name settles a tie", file: "a.psv", text: "a|b,c\nx|y,z\n", want: "a¦b,c/x¦y,z"},
	{name: "a feed changes its separator", known: habit.Table{Separator: ","}, text: "a;b\nx;1,5\n", want: "a¦b/x¦1,5"},
	{name: "a feed changes its quotes", known: habit.Table{Separator: ",", Quote: "'", Escape: `\`}, text: "a,b\n\"x\",\"C:\\\"\n", want: `a¦b/x¦C:\`},
	{name: "the stream shows an escape", known: habit.Table{Separator: ",", Escape: `\`}, text: "a,b\n1,\"C:\\\\x, y\"\n", want: `a¦b/1¦C:\x, y`},
	{name: "a given separator stands", options: "sep=,", text: "a;b\n1;2\n", want: "a;b/1;2"},
	{name: "a given quote stands", options: `quote="`, text: "'a','b'\n1,'x'\n", want: "'a'¦'b'/1¦'x'"},

	{name: "an escaped quote before a space", text: "a b c d\n\"5\\\" disk\"  red 1", want: `a¦b¦c¦d/5" disk¦¦red¦1`},
	{
		name: "both halves of a value fit as rows", text: "a,b,c\nx,y,z\nAnn,'1 Main St,\nSalem, OR',widget\nx,y,z\n",
		doubt: "quote", want: "a¦b¦c/x¦y¦z/Ann¦1 Main St,\nSalem, OR¦widget/x¦y¦z",
	},
	{name: "a column of text has no total", text: "a,b\nx,12\ny,p\nz,q\nw,r\nTotal,12\n", want: "a¦b/x¦12/y¦p/z¦q/w¦r/Total¦12"},

	{name: "spaces", file: "a.txt", text: "id name\n1 \"Ann Lee\"\n2 bob\n", want: "id¦name/1¦Ann Lee/2¦bob"},
	{name: "aligned spaces", file: "a.dat", text: "  id  name   n\n   1  ann   10\n  12  bob    5  \n", want: "id¦name¦n/1¦ann¦10/12¦bob¦5"},
	{name: "spaces in one column", text: "Full name\nAnn Lee\nBob Ray\n", want: "Full name/Ann Lee/Bob Ray"},
	{name: "numbers and spaces in one column", text: "Street address\n12 Main\n5 Oak\n", want: "Street address/12 Main/5 Oak"},
	{name: "times in one column", text: "created at\n2026-03-01 10:00:00\n2026-03-02 11:00:00\n", want: "created at/2026-03-01 10:00:00/2026-03-02 11:00:00"},
	{name: "amounts in one column", text: "File Size\n12 MB\n5 kB\n", want: "File Size/12 MB/5 kB"},
	{name: "addresses in one column", text: "Ship To Address\n12 Main St\n14 Oak Rd\n99 Elm Ave\n", want: "Ship To Address/12 Main St/14 Oak Rd/99 Elm Ave"},
	{name: "names in one column", text: "Customer Full Name\nAnn Marie Lee\nBob Carl King\nCy Dan Fox\n", want: "Customer Full Name/Ann Marie Lee/Bob Carl King/Cy Dan Fox"},
	{name: "months in one column", text: "billing month\nJan 2024\nFeb 2024\n", want: "billing month/Jan 2024/Feb 2024"},
	{name: "spaces in a file called CSV", text: "id name age\n1 ann 30\n2 bob 41\n", want: "id¦name¦age/1¦ann¦30/2¦bob¦41"},
	{name: "apostrophes around a code", text: "day,account\n2024-01-02,'0123'\n2024-01-03,'0124'\n", want: "day¦account/2024-01-02¦'0123'/2024-01-03¦'0124'"},
	{name: "a name that starts with #", text: "# of the ticket,owner\n#12 is not working,Ann\n#13 mouse,Bob\nx,Cy\n", want: "# of the ticket¦owner/#12 is not working¦Ann/#13 mouse¦Bob/x¦Cy"},
	{name: "a last row that reads like a footer", text: "task,owner,due\nTest,Bob,2024-01-02\nEnd of year review,,\n", want: "task¦owner¦due/Test¦Bob¦2024-01-02/End of year review¦¦"},
	{name: "a last row about records", text: "task,owner,due\nTest,Bob,2024-01-02\nArchive records from 2023,,\n", want: "task¦owner¦due/Test¦Bob¦2024-01-02/Archive records from 2023¦¦"},
	{
		name: "an odd first value in a familiar feed", known: habit.Table{Separator: ","},
		text: "name,score\nAnn,absent\nBob,71\nCy,80\nDi,65\n", want: "name¦score/Ann¦absent/Bob¦71/Cy¦80/Di¦65",
	},
	{name: "a tab in one column", text: "note\na\tb\nc\n", want: "note/a\tb/c"},
	{name: "decimal commas in one column", text: "kurs\n4,25\n3,5\n", want: "kurs/4,25/3,5"},
	{name: "carets", text: "id^name\n1^a, b\n", want: "id¦name/1¦a, b"},
	{name: "three characters", text: "id~|~name~|~n\n1~|~~|~2\n", want: "id¦name¦n/1¦¦2"},
	{name: "single quotes", text: "id,name\n1,'Lee, Ann'\n2,'O''Neil'\n", want: "id¦name/1¦Lee, Ann/2¦O'Neil"},
	{name: "apostrophes", text: "id,code\n1,'007\n2,'til 5\n3,dogs'\n", want: "id¦code/1¦'007/2¦'til 5/3¦dogs'"},
	{name: "Spark's escapes", text: "id,t\n1,\"say \\\"hi\\\", ok\"\n", want: `id¦t/1¦say "hi", ok`},
	{name: "tabs with no quoting", file: "a.tsv", text: "id\tt\n1\t\"Boss\" Lee\n2\tx\n", want: `id¦t/1¦"Boss" Lee/2¦x`},
	{name: "a stray quote meets another", text: "id,t\n1,\"a\n2,12\"\n3,b\n", doubt: "quote", want: `id¦t/1¦"a/2¦12"/3¦b`},
	{name: "a list is one value", text: "id,t\n1,\"first\n2, second\"\n", want: "id¦t/1¦first\n2, second"},
	{name: "an address is one value", text: "id,t\n1,\"Main St\nSalem, OR\"\n", want: "id¦t/1¦Main St\nSalem, OR"},

	{
		name: "a title with a label", text: "Sales report,,,\nRegion:,North,,\nid,qty,price,city\n1,2,3.5,Ulm\n2,3,4.5,Hof",
		want: "id¦qty¦price¦city/1¦2¦3.5¦Ulm/2¦3¦4.5¦Hof", margins: "Sales report,,,\nRegion:,North,,",
	},
	{name: "a long preamble", text: strings.Repeat("# measured, and checked\n", 70) + "t,n\n1,2\n", want: "t¦n/1¦2", margins: "*"},
	{name: "units", text: "id,length,weight\n,m,kg\n1,2,3\n", doubt: "skipRows", want: "id¦length¦weight/1¦2¦3", margins: ",m,kg"},
	{name: "a second header", text: "id,qty\nNr,Menge\n1,2\n", doubt: "skipRows", want: "id¦qty/1¦2", margins: "Nr,Menge"},
	{name: "an odd first value", text: "name,age\nann,unknown\nbob,5\ncy,6\ndi,7\n", want: "name¦age/ann¦unknown/bob¦5/cy¦6/di¦7"},
	{name: "keys and values", text: "key,value\nmodel,x\na,1\nb,2\nc,3\n", want: "key¦value/model¦x/a¦1/b¦2/c¦3"},
	{name: "given rows stand", options: "skipRows=0", text: "id,qty\nNr,Menge\n1,2\n", want: "id¦qty/Nr¦Menge/1¦2"},
	{
		name: "a log with no header", text: "2026-03-01,GET,-,200\n2026-03-02,GET,512,200\n",
		doubt: "header[a.csv]=false", want: "_c0¦_c1¦_c2¦_c3/2026-03-01¦GET¦-¦200/2026-03-02¦GET¦512¦200",
	},
	{
		name: "a log with spaces and no header", file: "a.log", text: "10.0.0.1 - [01/Mar/2026:10:00:00] \"GET a\" 200\n10.0.0.2 - [01/Mar/2026:10:00:01] \"GET b\" 404\n",
		doubt: "header[a.log]=false", want: "_c0¦_c1¦_c2¦_c3¦_c4/10.0.0.1¦-¦[01/Mar/2026:10:00:00]¦GET a¦200/10.0.0.2¦-¦[01/Mar/2026:10:00:01]¦GET b¦404",
	},
	{name: "sizes as names", text: "id,10,20,30\n7,1,2,3\n", want: "id¦10¦20¦30/7¦1¦2¦3"},
	{name: "a field more", text: "a,b\n1,2,3\n4,5,6\n", doubt: "the header has 2 fields, the rows 3", want: "_c0¦_c1¦_c2/1¦2¦3/4¦5¦6", margins: "a,b"},
	{name: "a field fewer", text: "a,b,c\nw,x\ny,z\n", doubt: "the header has 3 fields, the rows 2", want: "a¦b¦c/w¦x¦/y¦z¦"},

	{name: "a total", text: "item,qty\na,10\nb,20\nTotal,30", want: "item¦qty/a¦10/b¦20", margins: "Total,30"},
	{name: "a total further right", text: "id,item,qty\n1,a,10\n2,b,20\n,Total,30\n", want: "id¦item¦qty/1¦a¦10/2¦b¦20", margins: ",Total,30"},
	{name: "a German total", text: "Ware;Preis\na;1.000,50\nb;-0,25\nSumme;1.000,25\n", want: "Ware¦Preis/a¦1.000,50/b¦-0,25", margins: "Summe;1.000,25"},
	{name: "a firm called Total", text: "firm,qty\na,10\nb,20\nTotal,25", want: "firm¦qty/a¦10/b¦20/Total¦25"},
	{name: "a row called Total above the total", text: "firm,n\na,1\nb,2\nTotal,3\nTotal,6", want: "firm¦n/a¦1/b¦2/Total¦3", margins: "Total,6"},
	{name: "an id is no sum", text: "id,firm,n\n1,a,5\n2,b,6\n3,Total,7\n", want: "id¦firm¦n/1¦a¦5/2¦b¦6/3¦Total¦7"},
	{name: "a total with a mean", text: "item,qty,price\na,10,2\nb,20,4\nTotal,30,3\n", doubt: "totalRow", want: "item¦qty¦price/a¦10¦2/b¦20¦4", margins: "Total,30,3"},
	{name: "a sum with no label", text: "item,qty\na,10\nb,20\nc,30", want: "item¦qty/a¦10/b¦20/c¦30"},
	{name: "a total by option", options: "totalRow=true", text: "item,qty\na,10\nTotal,25", want: "item¦qty/a¦10", margins: "Total,25"},
	{name: "no total by option", options: "totalRow=false", text: "item,qty\na,10\nTotal,10", want: "item¦qty/a¦10/Total¦10"},

	{
		name: "subtotals", text: "region,item,qty\nNorth,a,10\nNorth,b,20\nNorth Total,,30\nSouth,a,5\nSouth Total,,5\nGrand Total,,35\n",
		doubt: `line 4: the row ["North Total"`, want: "region¦item¦qty/North¦a¦10/North¦b¦20/South¦a¦5", margins: "North Total,,30\nSouth Total,,5\nGrand Total,,35",
	},
	{
		name: "subtotals below numbered rows", text: "id,item,qty\n1,a,10\n2,b,20\nSubtotal,,30\n3,c,5\nSubtotal,,5\n",
		doubt: "totalRow", want: "id¦item¦qty/1¦a¦10/2¦b¦20/3¦c¦5", margins: "Subtotal,,30\nSubtotal,,5",
	},
	{name: "subtotals as data", options: "totalRow=false", text: "k,n\na,1\nSubtotal,1\nb,2\n", want: "k¦n/a¦1/Subtotal¦1/b¦2"},
	{name: "a label with no sum is no subtotal", options: "totalRow=true", text: "k,n\na,1\nColgate Total,7\nb,2\n", want: "k¦n/a¦1/Colgate Total¦7/b¦2"},
	{
		name: "a category called Total", text: "year,sex,n\n2025,Men,10\n2025,Women,20\n2025,Total,30\n2026,Men,11\n",
		want: "year¦sex¦n/2025¦Men¦10/2025¦Women¦20/2025¦Total¦30/2026¦Men¦11",
	},
	{name: "the third row or a total", text: "k,n\na,1\nb,2\nTotal,3\n", doubt: "totalRow", want: "k¦n/a¦1/b¦2", margins: "Total,3"},
	{
		name: "a total counts a malformed record", text: "k,n\na,10\n\"b\" c,20\nd,5\nTotal,35\n",
		want: "k¦n/a¦10/d¦5", malformed: "line 3: text follows", margins: "Total,35",
	},
	{
		name: "subtotals with units", text: "region,item,n,currency,unit\nN,a,10,EUR,kg\nN,b,20,EUR,kg\nTotal North,,30,EUR,kg\nS,a,1,EUR,kg\nS,b,2,EUR,kg\nTotal,,3,EUR,kg\nW,a,5,EUR,kg\n",
		doubt: "line 4", want: "region¦item¦n¦currency¦unit/N¦a¦10¦EUR¦kg/N¦b¦20¦EUR¦kg/S¦a¦1¦EUR¦kg/S¦b¦2¦EUR¦kg/W¦a¦5¦EUR¦kg", margins: "Total North,,30,EUR,kg\nTotal,,3,EUR,kg",
	},
	{
		name: "subtotals in full rows", text: "region,rep,item,n\nN,Ann,a,10\nN,Bob,b,20\nTotal R0,All reps,All items,30\nS,Cy,a,5\n",
		doubt: "line 4", want: "region¦rep¦item¦n/N¦Ann¦a¦10/N¦Bob¦b¦20/S¦Cy¦a¦5", margins: "Total R0,All reps,All items,30",
	},
	{
		name: "a firm with the number of the one above", text: "firm,land,trade,n\nShell,UK,Oil,100\nTotal Energies,FR,Oil,100\nEni,IT,Oil,70\n",
		want: "firm¦land¦trade¦n/Shell¦UK¦Oil¦100/Total Energies¦FR¦Oil¦100/Eni¦IT¦Oil¦70",
	},
	{
		name: "a total counts a malformed record below a label", text: "r,k,n\nA,b,1\nA,Total Wine,3\nA,i,10\nA,i,10\nA,x,10,extra\nTotal,,34\n",
		want: "r¦k¦n/A¦b¦1/A¦Total Wine¦3/A¦i¦10/A¦i¦10", malformed: "line 6: it has 4 fields", margins: "Total,,34",
	},
	{
		name: "a subtotal counts a malformed record", text: "k,n\na,10\n\"b\" c,20\nd,5\nSubtotal,35\ne,1\n",
		doubt: "line 5", want: "k¦n/a¦10/d¦5/e¦1", malformed: "line 3: text follows", margins: "Subtotal,35",
	},
	{
		name: "a name right below a subtotal", text: "k,n\nA,10\nB,20\nSubtotal,30\nTotal Wine,7\nC,5\nD,6\nSubtotal,18\n",
		doubt: "line 4", want: "k¦n/A¦10/B¦20/Total Wine¦7/C¦5/D¦6", margins: "Subtotal,30\nSubtotal,18",
	},
	{
		name: "a name right above the last total", text: "k,n\nA,10\nB,20\nSubtotal,30\nTotal Wine,7\nSubtotal,7\nTotal,37\n",
		doubt: "line 4", want: "k¦n/A¦10/B¦20/Total Wine¦7", margins: "Subtotal,30\nSubtotal,7\nTotal,37",
	},
	{
		name: "subtotals of subtotals", text: "k,n\na,10\nSubtotal,10\nb,20\nSubtotal,20\nUK Total,30\nc,5\nSubtotal,5\nSubtotal,0\nd,6\nSubtotal,6\nUS Total,11\nWest Total,41\ne,1\n",
		doubt: "line 3", want: "k¦n/a¦10/b¦20/c¦5/d¦6/e¦1", margins: "*",
	},
	{
		name: "a name below reordered columns", text: "day,shop,memo,n\n2024-01-02,Shop,card,1.25\nday,memo,shop,n\n2024-01-02,,Total Wine,5.25\n2024-01-03,,Shop,2\n",
		want: "day¦shop¦memo¦n/2024-01-02¦Shop¦card¦1.25/2024-01-02¦Total Wine¦¦5.25/2024-01-03¦Shop¦¦2",
	},
	{
		name: "sums follow reordered columns", text: "k,n,m\na,10,100\nb,20,200\nk,m,n\nc,400,40\nSubtotal,700,70\nk,n,m\nd,5,50\nSubtotal,5,50\ne,1,2\n",
		doubt: "line 6", want: "k¦n¦m/a¦10¦100/b¦20¦200/c¦40¦400/d¦5¦50/e¦1¦2", margins: "Subtotal,700,70\nSubtotal,5,50",
	},
	{
		name: "a small sum by chance", text: "k,n,price\nSoap,1,1.20\nBread,1,0.85\nColgate Total,2,3.49\nMilk,1,0.99\n",
		want: "k¦n¦price/Soap¦1¦1.20/Bread¦1¦0.85/Colgate Total¦2¦3.49/Milk¦1¦0.99",
	},
	{
		name: "small sums by chance under the option", options: "totalRow=true", text: "k,n\nSoap,1\nColgate Total,1\nTea,1\nColgate Total,1\nMilk,1\n",
		want: "k¦n/Soap¦1/Colgate Total¦1/Tea¦1/Colgate Total¦1/Milk¦1",
	},
	{name: "a small sum in the last row", text: "k,n\na,1\nb,4\nTotal sales,5\n", doubt: "may be a total", want: "k¦n/a¦1/b¦4", margins: "Total sales,5"},
	{
		name: "a small sum with a gap", text: "r,k,n\nSouth,screw,5\nWest Total,,5\nEast,nail,2\n",
		doubt: "line 3", want: "r¦k¦n/South¦screw¦5/East¦nail¦2", margins: "West Total,,5",
	},
	{
		name: "a small sum with its group's name", text: "k,n\nSouth,5\nSouth Total,5\nEast,2\n",
		doubt: "line 3", want: "k¦n/South¦5/East¦2", margins: "South Total,5",
	},
	{
		name: "a small sum that a later one bears out", options: "totalRow=true", text: "k,n\na,5\nSouth Total,5\nb,30\nc,40\nEast Total,70\nd,1\n",
		doubt: `below ["South Total"`, want: "k¦n/a¦5/South Total¦5/b¦30/c¦40/East Total¦70/d¦1",
	},
	{
		name: "a population", text: "area,sex,n\nA0,Men,10\nA0,Women,12\nA0,Total population,22\nA1,Men,9\n",
		doubt: "line 4", want: "area¦sex¦n/A0¦Men¦10/A0¦Women¦12/A1¦Men¦9", margins: "A0,Total population,22",
	},
	{name: "a lone row called Total", text: "firm,n\nTotal,1,\n", want: "firm¦n/Total¦1"},

	{name: "a word for no value comes first", text: "name,score\nAnn,Pending\nBob,71\nCy,80\nDi,65\n", want: "name¦score/Ann¦Pending/Bob¦71/Cy¦80/Di¦65"},
	{name: "an odd value in a row like the others", text: "sku,n\nA-1,sold out\nA-2,7\nA-3,8\nA-4,6\n", want: "sku¦n/A-1¦sold out/A-2¦7/A-3¦8/A-4¦6"},
	{name: "the first advice keeps an odd value", text: "name,n\nAnn,ill\nBob,7\nCy,8\nDi,6\n", doubt: "skipRows", want: "name¦n/Ann¦ill/Bob¦7/Cy¦8/Di¦6"},
	{
		name: "prose whose lines have the width of rows", text: "name,note\nAnn,\"Dear Sir\nwell, no\nbut, yes\nso, then\nbye, Ann\"\n",
		want: "name¦note/Ann¦Dear Sir\nwell, no\nbut, yes\nso, then\nbye, Ann",
	},
	{
		name: "rows in a value of a file that quotes", text: "k,t\nx,\"y,z\"\nAnn,\"a\nb,c\nd,e\nf,g\"\n",
		doubt: "look like rows", want: "k¦t/x¦y,z/Ann¦a\nb,c\nd,e\nf,g",
	},
	{name: "an empty line below the name of one column", text: "Full Name\n\nAnn\nBob\n", want: "Full Name/Ann/Bob"},
	{name: "an empty line above a common value", text: "Stage\n\nOpen\nShut\nOpen\n", want: "Stage/Open/Shut/Open"},
	{name: "an empty line below what may be a title", text: "Orders\n\nCustomer\nAnn\n", doubt: "skipRows[a.csv]=2", want: "Orders/Customer/Ann"},
	{name: "a comment above one column", text: "# made by hand\nfruit\nfig\n", doubt: "skipRows[a.csv]=1", want: "# made by hand/fruit/fig"},
	{name: "apostrophes that no writer would put", text: "quote\n'Hello there'\nplain\n'Bye'\n", want: "quote/'Hello there'/plain/'Bye'"},
	{name: "one column or two", text: "Customer city\nann Ulm\nbob \"New York\"\n", doubt: "sep[a.csv]=spaces", want: `Customer city/ann Ulm/bob "New York"`},
	{name: "a title with as many words as there are columns", file: "a.txt", text: "Export of today\nid n m\n1 2 3\n", want: "id¦n¦m/1¦2¦3", margins: "Export of today"},
	{name: "a comma in a number is no separator", text: "id n tag\n1 12,50 a\n2 13,75 b\n3 9,10 c\n", want: "id¦n¦tag/1¦12,50¦a/2¦13,75¦b/3¦9,10¦c"},

	{name: "names as values", text: "home,away\nx,y\naway,home\nv,w\n", doubt: "repeatedHeaders", want: "home¦away/x¦y/away¦home/v¦w"},
	{name: "joined files", text: "id,name\n1,a\nname,id\nb,2\n", want: "id¦name/1¦a/2¦b"},
	{name: "joined files of text", options: "repeatedHeaders=true", text: "a,b\nx,y\nb,a\nw,v\n", want: "a¦b/x¦y/v¦w"},

	{
		name: "CloudFront", file: "a", text: "#Version: 1.0\n#Fields: date sc-bytes cs(Referer)\n2026-03-01\t-\t\"x\n2026-03-02\t5\t-\n",
		want: `date¦sc-bytes¦cs(Referer)/2026-03-01¦¦"x/2026-03-02¦5¦`, margins: "#Version: 1.0",
	},
	{
		name: "Exchange", file: "MSGTRK2026030100-1.LOG",
		text: "#Software: Microsoft Exchange Server\r\n#Log-type: Message Tracking Log\r\n#Fields: date-time,client-ip,message-subject,total-bytes\r\n" +
			"2026-03-01T10:00:00.123Z,,\"Re: a, \"\"b\"\"\",512\r\n2026-03-01T10:00:01.000Z,::1,Total cost,\r\n",
		want: `date-time¦client-ip¦message-subject¦total-bytes/2026-03-01T10:00:00.123Z¦¦Re: a, "b"¦512/2026-03-01T10:00:01.000Z¦::1¦Total cost¦`, margins: "*",
	},
	{
		name: "IIS changes its fields", file: "a.log", text: iisStart + "#Fields: date s-port\r\n2026-03-01 80\r\n" + iisStart + "#Fields: date c-ip s-port \r\n2026-03-02 ::1 443 \r\n",
		want: "date¦s-port¦c-ip/2026-03-01¦80/2026-03-02¦443¦::1", margins: "*",
	},
	{
		name: "fixed widths", file: "a.txt", options: "columnWidths=3,6,2", text: "id name  n\r\n  1Köln  12\r\n\r\n  2a, \"b\r\n  3x      5 more\r\n",
		want: `id¦name¦n/1¦Köln¦12/2¦a, "b¦`, malformed: "line 5: it has 4 fields",
	},
	{name: "fixed widths with no header", options: "columnWidths=2,2 header=false", text: "0112\n02ab", want: "_c0¦_c1/01¦12/02¦ab"},
}

func (of table) String() string {
	var rows []string
	for _, row := range of {
		rows = append(rows, strings.Join(row, "¦"))
	}
	return strings.Join(rows, "/")
}

func (c layoutCase) check(t *testing.T) {
	t.Helper()
	in := format.Input{Name: c.file, Habits: habit.Habits{Table: c.known}}
	if in.Name == "" {
		in.Name = "a.csv"
	}
	pairs := strings.Fields(c.options)
	got, err := readInput(t, in, c.text, pairs...)
	if c.doubt != "" {
		if err == nil || !strings.Contains(err.Error(), c.doubt) {
			t.Fatalf("got %.200s, %v; want a reason with %q", got.table, err, c.doubt)
		}
		offers := adviceIn(err)
		for _, offer := range slices.Backward(offers) {
			if got, err = readInput(t, in, c.text, append(pairs, offer...)...); err != nil {
				t.Fatalf("the advice %q gives %v", offer, err)
			}
		}
	}
	if err != nil || got.table.String() != c.want {
		t.Fatalf("got  %.300s, %v\nwant %.300s", got.table, err, c.want)
	}
	if c.margins != "*" && got.report.Margins != c.margins {
		t.Errorf("got the margins %q, want %q", got.report.Margins, c.margins)
	}
	causes := fmt.Sprint(got.report.Malformations)
	if len(got.malformed) != min(len(c.malformed), 1) || !strings.Contains(causes, c.malformed) {
		t.Errorf("got the malformed records %q with %s, want %q", got.malformed, causes, c.malformed)
	}
}

func TestLayouts(t *testing.T) {
	for _, c := range layoutCases {
		t.Run(c.name, c.check)
	}
}

// numbered returns rows that each have a number, a separator and some text.
func numbered(from, to int, between string) string {
	var text strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintf(&text, "%d%s\n", i, between)
	}
	return text.String()
}

func TestTheRestOfAFileCounts(t *testing.T) {
	const rows = 20_000
	start := "id,t\n" + numbered(1, rows, ",text")
	for name, c := range map[string]struct{ text, doubt, last string }{
		"quotes around rows":          {start + "0,\"a\n" + numbered(1, 498, ",b") + "0,12\"\n", "quote", `0¦12"`},
		"an escape":                   {start + "0,\"5\\\" disk\"\n", "escape", `0¦5" disk`},
		"single quotes":               {start + "0,'O''Neil'\n", "quote", "0¦O'Neil"},
		"a line end in single quotes": {start + "0,'two\nlines'\n", "quote", "0¦two\nlines"},
		"an open quote":               {start + "0,\"a\n", "never closed", `0¦"a`},
		"one column":                  {"t\n" + numbered(1, rows, "text") + "Lee, Ann\n", "sep", "Lee, Ann"},
		"mostly another form":         {start + numbered(1, rows+1, ",a,b"), "rows are malformed", fmt.Sprint(rows, "¦text")},
	} {
		_, err := read(t, "a.csv", c.text)
		if err == nil || !strings.Contains(err.Error(), c.doubt) {
			t.Fatalf("%s: got %v", name, err)
		}
		got, err := read(t, "a.csv", c.text, adviceIn(err)[0]...)
		if last := got.table[len(got.table)-1:].String(); err != nil || last != c.last {
			t.Errorf("%s: the advice gives the last row %s, %v", name, last, err)
		}
		for _, at := range []int{100, len(start) / 2, len(c.text) - 1000, len(c.text) - 3} {
			if _, sound := readInRanges(t, c.text, int64(at)); sound {
				t.Errorf("%s: it loads when it is cut at %d", name, at)
			}
		}
	}
}

func TestTheTotalOfALongFile(t *testing.T) {
	const rows = 100_000
	text := "item,qty\n" + strings.Repeat("widget,3\n", rows) + "Total,300000\n"
	got, err := read(t, "a.csv", text)
	if err != nil || len(got.rows()) != rows || got.report.Margins != "Total,300000" {
		t.Errorf("got %d rows, the margins %q, %v", len(got.rows()), got.report.Margins, err)
	}
	if _, sound := readInRanges(t, text, int64(len(text)/2)); sound {
		t.Error("a range has judged a total")
	}
}

func TestALongMemberIsJudgedLikeAPlainFile(t *testing.T) {
	const rows = 120_000 // So many are unpacked on a second goroutine.
	start := "shop,memo,n\n" + strings.Repeat("Shop,card,3\n", rows)
	end := strings.Repeat("Shop,card,1\n", 1000)
	for _, c := range []struct {
		text, doubt string
		rows        int
	}{
		{text: start + "Total,,360000\n", rows: rows},
		{text: start + "Total Wine,,60.50\n" + end, rows: rows + 1001},
		{text: start + "North Total,card,360000\n" + end, doubt: "line 120002: "},
	} {
		members := []string{"README", "x", "a.csv", c.text, "b.csv", "shop,memo,n\nShop,card,1\n", "c.csv.gz", apptest.Gzipped(c.text)}
		for name, file := range map[string]string{"a.zip": formattest.Zip(t, members...), "a.tar.gz": apptest.Gzipped(apptest.TarOf(members...))} {
			for _, in := range []format.Input{{Name: name}, {Name: name, Random: strings.NewReader(file)}} {
				got, err := readInput(t, in, file)
				isLoaded := err == nil && len(got.rows()) == 2*c.rows+1
				if c.doubt == "" && !isLoaded || !strings.Contains(fmt.Sprint(err), c.doubt) {
					t.Errorf("%s with %.20q: got %d rows, %v", name, c.text[len(start):], len(got.rows()), err)
				}
			}
		}
	}
}

func TestTheSubtotalOfVeryManyGroups(t *testing.T) {
	region := strings.Repeat("widget,3\nSubtotal,3\n", 1000) + "Region Total,3000\n"
	got, err := read(t, "a.csv", "item,qty\n"+region+region+"Land Total,6000\nnail,1\n", "totalRow=true")
	if err != nil || len(got.rows()) != 2001 {
		t.Errorf("got %d rows, %v", len(got.rows()), err)
	}
}

func TestTheSubtotalsOfALongFile(t *testing.T) {
	const rows = 50_000
	group := strings.Repeat("widget,3\n", rows) + "Subtotal,150000\n"
	for _, end := range []string{"", "Total,300000\n", strings.Repeat("nail,1\n", 1000)} {
		text := "item,qty\n" + group + group + end
		_, err := read(t, "a.csv", text)
		if err == nil || !strings.Contains(err.Error(), "line 50002: ") {
			t.Fatalf("got %v", err)
		}
		advice := adviceIn(err)[0]
		if got, err := read(t, "a.csv", text, advice...); err != nil || len(got.rows()) != 2*rows+strings.Count(end, "nail") {
			t.Errorf("the advice gives %d rows, %v", len(got.rows()), err)
		}
		for _, pairs := range [][]string{nil, advice} {
			if _, sound := readInRanges(t, text, 1000, pairs...); sound {
				t.Errorf("a range has judged a subtotal under %q", pairs)
			}
		}
	}
}

func TestSubtotalsFarFromTheEnd(t *testing.T) {
	group := strings.Repeat("North,widget,3\n", 2000)
	for _, subtotal := range []string{"North Total,,6000", ",SUBTOTAL,6000", `"  Summe ",,6000`, "ИТОГО,,6000", "Nord Ergebnis ,,6000", " ,Total,6000"} {
		_, err := read(t, "a.csv", "region,item,qty\n"+group+subtotal+"\n"+group)
		if err == nil || !strings.Contains(err.Error(), "line 2002: ") {
			t.Errorf("%s: got %v", subtotal, err)
		}
	}
	got, err := read(t, "a.csv", "region,item,qty\n"+group+"North,Colgate Total,4\n"+group)
	if err != nil || len(got.rows()) != 4001 {
		t.Errorf("a name gives %d rows, %v", len(got.rows()), err)
	}
}

func TestSeveralWordsForNull(t *testing.T) {
	got, err := read(t, "a.csv", "a,b\n1,n/a\n-,2\n", "nullValue=n/a\n-")
	if err != nil || got.table.String() != "a¦b/1¦/¦2" {
		t.Errorf("got %s, %v", got.table, err)
	}
}

func TestAFileReportsItsHabits(t *testing.T) {
	for text, want := range map[string]habit.Table{
		"a;b\n1;2\n":             {Separator: ";"},
		"a,b\n1,'x, \\'y',\n":    {Separator: ",", Quote: "'", Escape: `\`, Trailing: true},
		"one column\nx\ny z w\n": {},
	} {
		if got, err := read(t, "a.csv", text); err != nil || got.report.Habits.Table != want {
			t.Errorf("%q: got %+v, %v", text, got.report.Habits.Table, err)
		}
	}
}

func TestSheetsAreJudgedAlike(t *testing.T) {
	for _, c := range []layoutCase{
		{
			name: "a title with a label", text: "Sales report\nRegion:,North\nid,qty,price,city\n1,2,3.5,Ulm\n2,3,4.5,Hof",
			want: "id¦qty¦price¦city/1¦2¦3.5¦Ulm/2¦3¦4.5¦Hof", margins: "Sales report\nRegion:,North",
		},
		{name: "units", text: "id,length,weight\n,m,kg\n1,2,3", doubt: "skipRows", want: "id¦length¦weight/1¦2¦3", margins: "m,kg"},
		{name: "a header of two rows", text: "Price,,Stock\nnet,gross,in,out\n1,2,3,4", doubt: "skipRows", want: "net¦gross¦in¦out/1¦2¦3¦4", margins: "Price,,Stock"},
		{name: "no header", text: "1,a\n2,b", doubt: "headerRows", want: "_c0¦_c1/1¦a/2¦b"},
		{name: "a total", text: "item,qty\na,10\nb,20\nTotal,30", want: "item¦qty/a¦10/b¦20", margins: "Total,30"},
		{
			name: "subtotals", text: "item,qty\na,10\nb,20\nSubtotal,30\nc,5\nSubtotal,5\nTotal,35",
			doubt: "totalRow", want: "item¦qty/a¦10/b¦20/c¦5", margins: "Subtotal,30\nSubtotal,5\nTotal,35",
		},
		{
			name: "names and small sums", text: "item,qty\nSoap,1\nColgate Total,1\nSubtotal,2\nTotal Wine,7\nSubtotal,7\nSouth,5\nSouth Total,5\nEast,2",
			doubt: "row 4", want: "item¦qty/Soap¦1/Colgate Total¦1/Total Wine¦7/South¦5/East¦2", margins: "Subtotal,2\nSubtotal,7\nSouth Total,5",
		},
		{name: "an odd first value", text: "name,n\nAnn,pending\nBob,7\nCy,8\nDi,6", want: "name¦n/Ann¦pending/Bob¦7/Cy¦8/Di¦6"},
		{name: "a firm called Total", text: "item,qty\na,10\nTotal,30", want: "item¦qty/a¦10/Total¦30"},
	} {
		c.file = "a.xlsx"
		c.options = "format=excel"
		c.text = formattest.Workbook(t, formattest.Sheet(strings.Split(c.text, "\n")...))
		t.Run(c.name, c.check)
	}
}

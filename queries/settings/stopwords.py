"""Function words by language. Words of one or two letters are dropped anyway, so they are not listed."""

STOPWORDS = {
    "en": """about above across after again against all also although among and another any are aren't
        around because been before being below between both but can can't cannot could couldn't did didn't
        does doesn't doing don't down during each either every few for from had hadn't has hasn't have
        haven't having he's her here here's hers herself him himself his how however i'd i'll i'm i've into
        isn't it's its itself just let's may might more most much must myself neither nor not off once only
        onto other our ours ourselves out over own per same shall she she's should shouldn't since some such
        than that that's the their theirs them themselves then there there's these they they'd they'll
        they're they've this those though through thus too toward towards under unless until upon very via
        was wasn't we'd we'll we're we've were weren't what what's when where whereas whether which while who
        whom whose why will with within without won't would wouldn't yet you you'd you'll you're you've your
        yours yourself""",
    "de": """aber alle als also auch auf aus bei beim bin bis bist das dass dein deine dem den denn der des
        dich die dies diese diesem diesen dieser dieses dir doch dort durch ein eine einem einen einer eines
        für gegen habe haben hat hatte hier ich ihm ihn ihnen ihr ihre ihren ins ist jede jeder jedes kann
        kein keine können man mein meine mich mir mit muss nach nicht noch nur oder ohne sehr sein seine sich
        sie sind soll sondern sowie über und uns unter vom von vor war waren was weil welche wenn wer werden
        wie wir wird wurde zum zur zwischen""",
    "fr": """afin ainsi alors après aussi autre aux avant avec avez avoir avons c'est car ceci cela celle
        celui ces cet cette ceux chaque chez comme d'un d'une dans depuis des donc dont elle elles entre est
        était été être ils les leur leurs lui mais même mes moi mon n'est nos notre nous ont par pas peut
        plus pour qu'il quand que quel quelle qui sans selon ses son sont sous sur tous tout toute toutes
        très une vers vos votre vous""",
    "es": """algo algunos ante antes aquí aunque cada como cómo con contra cual cuál cuando del desde donde
        durante ella ellas ellos entre era esa ese eso esos esta está están estar estas este esto estos fue
        hacia han hasta hay las les los más mis muy nos nosotros otra otro otros para pero por porque puede
        que qué quien sea según ser sin sino sobre son sus también toda todas todo todos tus una unas uno
        unos usted""",
    "it": """agli alla alle allo anche che chi come con cui dai dal dalla degli dei del della delle dello
        dopo dove era essere fra gli hanno lei loro lui mio molto negli nei nel nella nelle noi non ogni per
        perché più può quale quando quella quello questa queste questi questo senza sia sono sua sue sui sul
        sulla suo suoi tra tua tuo tutti tutto una uno voi""",
    "pt": """aos após aquela aquele até cada com como das dela dele depois desde dos ela elas ele eles entre
        era essa esse esta está estão este foi isso isto mais mas meu minha muito não nas nem nos nós num
        numa onde para pela pelas pelo pelos pode por porque qual quando que quem são sem ser seu seus sobre
        sua suas também tem todas todos uma umas uns você""",
    "nl": """aan als alle ben bij daar dan dat deze die dit door dus een elke geen haar had heb hebben heeft
        het hier hij hoe hun jij jouw kan kunnen kunt maar meer met mijn moet naar niet nog omdat onder ons
        onze ook over tot tussen uit van voor waar want waren was wat welke werd wie wij worden wordt zal
        zich zij zijn zoals zonder zou""",
    "pl": """aby albo ale ani bardzo bez był była było być czy dla gdy gdzie ich jak jako jednak jego jej
        jest jeśli jeszcze już która które który których lub między może nad nie niż ona one oni oraz pod
        ponieważ przed przez przy również się swoje tak także tego tej ten też tych tylko tym więc""",
    "sv": """alla att av bara blir dem den denna deras dessa det detta din ditt där efter eller ett från för
        genom hade han hans har hon hur här inte jag kan man med mellan men mig min mot när och också om
        oss sig sin sina ska skulle som till under utan vad var vara vid vilka vilken över""",
    "ru": """без более будет был была были было быть вам вас ваш ведь все всех где даже для его если есть
        ещё еще или как когда которая которые который кто между мне может над нас него нет них она они оно
        под после потому при так также там тем того тоже только том уже чем через что чтобы эта эти это
        этого этом этот""",
    "ja": "",
    "ko": "",
    "th": "",
    "zh": "",
}

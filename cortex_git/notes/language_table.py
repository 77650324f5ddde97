"""The languages that Snowball stems besides English, and how to know each."""

from typing import NamedTuple


class Language(NamedTuple):
    """`script` is the first word of its letters' Unicode names. `accents` are its Latin letters beyond ASCII.

    `stop_words` are articles, pronouns, prepositions, auxiliaries and question words, and nothing with a subject.
    """

    script: str
    accents: str
    stop_words: str


# By Snowball's names. Where the evidence is equal, the first wins.
# fmt: off
LANGUAGES = {
    "german": Language("LATIN", "äöüß", """
        der die das den dem des ein eine einen einem einer eines und oder aber nicht kein keine ist sind war waren
        bin wird werden wurde wurden hat haben habe hatte hatten kann können muss soll ich du er sie es wir ihr uns
        mein meine sein seine ihre sich man in im an am auf aus bei beim mit nach von vom vor zu zum zur für über um
        durch als auch dass wenn so noch nur dieser diese dieses was wer wen wem wessen wie wo wann warum welche
        welcher welches welchen welchem womit wofür woher wohin wodurch worauf viele gibt gab"""),
    "spanish": Language("LATIN", "áéíóúñü", """
        el la los las lo un una unos unas y e o u pero no es son era eran fue fueron ser está están estaba ha han he
        había hay yo él ella ellos nosotros me nos se le les mi mis tu su sus a al de del en con por para sin sobre
        entre desde hasta que como cuando donde si más muy también este esta estos estas ese esa qué quién quiénes
        cuál cuáles cómo cuándo dónde cuánto cuánta cuántos cuántas"""),
    "french": Language("LATIN", "àâæçéèêëîïôœùûü", """
        le la les l un une des du de d et ou mais ne n pas est sont était étaient être a ont ai avons avait fut je j
        tu il elle on nous vous ils elles me se s y en lui leur leurs mon ma mes son sa ses notre nos votre à au aux
        dans sur sous avec sans pour par chez entre ce c cet cette ces que qu qui quoi dont où si plus très quel
        quelle quels quelles quand comment pourquoi combien"""),
    "portuguese": Language("LATIN", "áàâãçéêíóôõú", """
        o a os as um uma uns umas e ou mas não é são era eram foi foram ser está estão tem têm há eu ele ela eles
        nós você me se lhe meu minha seu sua seus suas de do da dos das em no na nos nas ao aos à com por pelo pela
        para sem sobre entre até que como quando onde mais muito também este esta esse essa isso quem qual quais
        quanto quantos quantas"""),
    "italian": Language("LATIN", "àèéìòù", """
        il lo la i gli le l un uno una e ed o ma non è sono era erano fu essere ha hanno ho abbiamo io lui lei noi
        loro mi si ci ne mio mia suo sua di del dello della dei degli delle dell a al alla ai alle da dal dalla in
        nel nella nei nelle con su sul sulla per tra fra che se più anche molto questo questa chi cosa come quando
        dove perché quale quali qual quanto quanti quante"""),
    "dutch": Language("LATIN", "éèëïö", """
        de het een en of maar niet geen is zijn ben was waren wordt worden werd werden heeft hebben heb had kan
        kunnen moet zal ik je jij hij zij ze we wij ons mijn hun haar zich er in op aan bij met naar van voor te tot
        uit over om door als ook dat dit die deze dan nog wat wie hoe waar wanneer waarom welk welke hoeveel"""),
    "swedish": Language("LATIN", "åäöé", """
        en ett den det de och eller men inte är var vara blev har hade kan ska jag du han hon vi ni mig sig min sin
        sina vår i på av till från med för om vid efter under över att som när där här också detta denna vad vem hur
        varför vilken vilket vilka många"""),
    "danish": Language("LATIN", "æøåé", """
        en et den det de og eller men ikke er var være blev bliver har havde kan skal jeg du han hun vi mig sig min
        sin vores i på af til fra med for om ved efter under over at som når der her også dette denne nogle meget
        hvad hvem hvor hvornår hvordan hvorfor hvilken hvilket hvilke mange"""),
    "norwegian": Language("LATIN", "æøåé", """
        en ei et den det de og eller men ikke er var være ble blir har hadde kan skal jeg du han hun vi meg seg min
        sin vår i på av til fra med for om ved etter under over å at som når der her også dette denne noen mye hva
        hvem hvor hvordan hvorfor hvilken hvilket hvilke mange"""),
    "finnish": Language("LATIN", "äöå", """
        ja tai mutta sekä ei en on ovat oli olivat olen olemme olla ollut minä sinä hän me te he se ne sen tämä
        tämän nämä että jos kun kuin koska joka jotka jonka myös vain kanssa mukaan jälkeen ennen mikä mitä mitkä
        minkä missä mistä mihin kuka ketkä kenen milloin miksi miten kuinka"""),
    "polish": Language("LATIN", "ąćęłńóśźż", """
        i a oraz lub albo ale nie jest są był była było były być ma mają ja ty on ona my oni się go jego jej ich mój
        w we z ze na do od po za o przez dla przy pod nad że czy jak już też tylko ten ta to te tego tym który która
        które którym co kto kiedy gdzie dlaczego ile jaki jaka jakie jakim"""),
    "czech": Language("LATIN", "áčďéěíňóřšťúůýž", """
        a i nebo ale ne není je jsou jsem jsme byl byla bylo byly být má mají já ty on ona my oni se si jeho její
        jejich v ve z ze na do od po za o s k u pro při pod nad že aby jak jako už také jen ten ta to tento který
        která které kterém co kdo kdy kde proč kolik jaký jaká jaké"""),
    "turkish": Language("LATIN", "çğıöşüâî", """
        ve veya ya ama ancak ile bir bu şu o bunu bunun onun ben sen biz siz onlar de da ki mi mı mu mü için gibi
        kadar göre sonra önce daha en çok her değil var yok olan olarak oldu olduğu ise tarafından ne neyi nedir
        neydi neden niçin nasıl nerede nereye kim kimdir kimdi kimin hangi hangisi kaç"""),
    "romanian": Language("LATIN", "ăâîșțşţ", """
        un o unei unui și sau dar nu este e sunt era erau fost fi a au am are eu tu el ea noi ei ele se își lui lor
        său sa al ai ale de din în la pe cu pentru prin după despre între fără că să dacă mai foarte acest această
        cel cea cele care ce cine cum când unde cât câte câți"""),
    "hungarian": Language("LATIN", "áéíóöőúüű", """
        a az egy és vagy de nem is sem van vannak volt voltak lesz én te ő ők ez ezt azt hogy ha mint mert már még
        csak meg el nagyon után előtt között alatt szerint által amely ami aki mi mit ki kik hol mikor miért hogyan
        melyik milyen hány mennyi"""),
    "indonesian": Language("LATIN", "", """
        yang dan atau tetapi tidak bukan adalah ialah ada akan sudah telah sedang bisa dapat saya aku kamu dia ia
        kami kita mereka ini itu di ke dari pada dalam dengan untuk oleh sebagai karena bahwa jika juga sebuah para
        apa apakah siapa kapan mana mengapa bagaimana berapa"""),
    "catalan": Language("LATIN", "àçèéíïòóúü", """
        el la els les l un una uns unes i o però no és són era eren va van ser ha han hem hi ho jo ell ella nosaltres
        es em meu seu seva seus a al als de d del dels en amb per pel sense sobre entre fins que si més molt també
        aquest aquesta això què qui com quan on quin quina quins quines quants"""),
    "lithuanian": Language("LATIN", "ąčęėįšųūž", """
        ir ar arba bet o ne nėra yra buvo būti bus aš tu jis ji mes jie jo jos jų savo į iš su be apie per prie po
        nuo iki už dėl kad jei kaip tai tas šis ši taip labai kuris kuri kurie kas ką kada kur kodėl kiek
        koks kokia"""),
    "estonian": Language("LATIN", "äöõüšž", """
        ja ning või aga ei on oli olid olen oleme olla ma mina sa ta tema me meie nad see selle seda need oma et kui
        sest ka veel ainult väga koos pärast enne jaoks mis mida mille kes kelle kus millal miks kuidas
        milline mitu"""),
    "basque": Language("LATIN", "ñ", """
        eta edo baina ez bai da dira zen ziren du dute dut dugu zuen zuten dago daude izan ni zu gu hura bere gure
        nire hau hori hauek bat ere oso baino arte gabe buruz zer nor non noiz nola zergatik zein zenbat"""),
    "irish": Language("LATIN", "áéíóú", """
        an na agus nó ach ní níl is tá bhí beidh raibh bhfuil mé tú sé sí muid siad mo do a ag ar as le ó i sa leis
        chun faoi go gur seo sin atá freisin cad cé cá cathain conas cén"""),
    "esperanto": Language("LATIN", "ĉĝĥĵŝŭ", """
        la kaj aŭ sed ne estas estis estos mi vi li ŝi ĝi ni ili mia lia sia de en al kun por pri sur el per ke se
        ankaŭ tre ĉi tiu tio ĉu kiu kiuj kio kion kie kiam kial kiel kiom"""),
    "sesotho": Language("LATIN", "š", """
        le kapa empa ha ho ka ke ba ya wa tsa sa e o re di se bo nna wena yena rona bona hore hobane hape haholo
        tse ena eo eng mang kae neng jwang hobaneng"""),
    "russian": Language("CYRILLIC", "", """
        и а но или не ни же ли бы был была было были быть есть является я ты он она оно мы вы они его её их ему им
        мой наш свой в во на с со к по о об от до из за у для при под над без после между это этот эта эти этого то
        тот так также уже ещё если чтобы который которая которые что чем чего кто кого кем кому где куда когда почему
        зачем как какой какая какое какие какого каком каких каким какую каков какова каково каковы сколько"""),
    "serbian": Language("LATIN CYRILLIC", "čćđšž", """
        i a ili ali ne nije je su sam smo bio bila bilo biti će ja ti on ona mi oni se ga njegov u na od do za sa iz
        po o kod prema da kao već samo ovaj ova ovo taj to koji koja koje šta što ko tko kada gde gdje zašto kako
        koliko и у на од за са из да се је су није био била као али који која које шта када где како"""),
    "arabic": Language("ARABIC", "", """
        في من إلى على عن مع بين بعد قبل عند حتى خلال و أو ثم لكن لا لم لن قد أن إن إذا كان كانت يكون تم هو هي هم أنا
        نحن هذا هذه ذلك تلك الذي التي الذين كل به بها له لها فيه فيها ما ماذا متى أين كيف لماذا كم هل أي"""),
    "persian": Language("ARABIC", "", """
        و در به از که را با برای تا بر یا اما این آن یک است هست نیست بود بودند شد شده می ها های من تو او ما شما آنها
        خود هم نیز اگر چه چیست کی کجا چرا چگونه چند کدام آیا"""),
    "hindi": Language("DEVANAGARI", "", """
        का की के को में से पर ने तक लिए और या लेकिन नहीं है हैं था थी थे हो हुआ किया गया मैं हम आप वह वे यह ये इस उस
        एक भी ही तो कि जो क्या कौन किस किसने किसे कब कहाँ कहां क्यों कैसे कितना कितने कितनी"""),
    "nepali": Language("DEVANAGARI", "", """
        र वा तर छ छन् छु छैन हो होइन थियो थिए भयो भएको गरेको म हामी तिमी तपाईं उनी यो त्यो यी मेरो को का मा ले लाई
        बाट लागि पनि नै भने के कुन कहिले कहाँ किन कसरी कति"""),
    "greek": Language("GREEK", "", """
        ο η το οι τα του της των τον την τους τις ένας μια ένα και ή αλλά δεν μην είναι ήταν έχει έχουν είχε θα να
        εγώ αυτός αυτή αυτό μου μας σε στο στη στην στον στα στις στους από με για ως κατά μετά που ότι αν τι ποιος
        ποια ποιο ποιοι ποιες ποιον πού πότε πώς γιατί πόσο πόσοι πόσες πόσα"""),
    "armenian": Language("ARMENIAN", "", """
        և ու կամ բայց ոչ է են եմ ենք էր էին ես դու նա մենք նրանք իր այս այդ այն մի որ թե եթե համար հետ մասին մեջ վրա
        ինչ ով երբ որտեղ ինչու ինչպես քանի"""),
    "tamil": Language("TAMIL", "", """
        ஒரு மற்றும் அல்லது ஆனால் இல்லை இது அது இந்த அந்த நான் நாம் நீ அவர் அவர்கள் என்று என உள்ள உள்ளது ஆகும் என்ன
        எது எந்த யார் எங்கே எப்போது ஏன் எப்படி எத்தனை"""),
    "yiddish": Language("HEBREW", "", """
        דער די דאס דעם א אן און אדער אבער ניט נישט איז זענען זיינען געווען האט האבן איך דו ער זי עס מיר זיי זיך אין
        פון מיט צו אויף פאר ביי אז וואס ווער ווען וואו ווי פארוואס"""),
}
# fmt: on

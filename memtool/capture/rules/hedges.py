"""How people word what only looks like a conclusion, and how they take one back."""

from memtool.capture.rules.patterns import Cue, opening

QUESTION = Cue(r"""
    ^(?:should|shall|can|could|would|will|did|does|is|are|was)(?: not)? (?:we|i|you|it|th\w+|our)
    ^(?:do|have|were)(?: not)? (?:we|i|you|they)
    ^(?:what|whats|why|how(?! many times)|who|where|wdyt|thoughts|any idea|explain|tell me)
    ^which (?:one|is better|do|should|would)
    whether
    [吗呢]$|(?<![这那什])么$|来着|是不是|要不要|能不能|会不会|有没有|可不可以|行不行|好不好|该不该
    是否|怎么|为什么|为啥|如何|哪[个种些]|是啥|是什么
""")
DOUBT = Cue(r"""
    maybe|perhaps|might|probably|possibly|likely|could (?:be|also)|may be|not sure|unsure|i guess
    my guess|suspect|wonder\w*|thinking (?:of|about)|consider\w*|leaning|tempted|tbd|undecided
    (?:is|still|remains) (?:unknown|unclear|open|pending|up to)|hypothe\w+|suppose|seems?|looks like
    let us try|we could|would be|someday|eventually|at some point|wish|kidding|jk|lol|haha
    whatever|whichever|(?:we|it) may|decided (?:\w+ )?nothing|regret\w*|on fire
    (?:not|nothing|nobody|no one)(?: \w+){0,2} (?:decided?|confirm\w*|settled|agreed|final|know)
    ^(?:if|unless|assuming|say|imagine|once|until|either)
    可能|也许|或许|大概|估计|好像|似乎|怀疑|说不定|不一定|考虑|打算|试试|试一?下|看看|要不(?!然)
    假如|假设|万一|待定|哈哈|有空|随便|不确定$|不清楚|不知道|纠结|后悔
    [才再](?:决定|定|说|议|聊|讨论|拍板|看$)
    [没未](?:有|最终)?(?:定|决定|确定|想好|结论|找到|查|拍板|敲定)
    ^(?:如果|要是|等)
""")
TEMPORARY = Cue(r"""
    for now|for the (?:moment|time being)|right now|today|tonight|tomorrow|yet|temporar\w+|just for
    this (?:time|once|one|run|pr|test|demo|commit|task|session|file|morning|afternoon)
    ^do not use \S+ here
    one-off|and see|throwaway|(?:pass|work) now|when you are done
    (?:talk|meet|discuss|sync) (?:again|later|on)
    这次|本次|这回|暂时|临时|暂且|今天|今晚|明天|下午|待会|一会儿|回头|昨天|刚才|[测调跑试]一下|这个$
    先(?:用|按|这样|不|别|写死|凑合|放)
    ^(?:先(?!上)|现在)
""")
# Hearsay, words wanted for the product, idioms, and life away from the code.
ASIDE = Cue(r"""
    (?:some|many|most|other) (?:teams|people|companies|projects)|used to
    (?:old|last|previous) (?:job|company|team)
    (?:blog|article|tutorial|someone) (?:\w+ )?sa(?:ys|id)
    proofread|translate|reword|(?:should|that|to|button|banner|label) (?:say|says|read)
    (?:teammate|colleague|coworker|friend) (?:\w+ ){0,4}(?:says|thinks|prefers|wants)
    go(?:ing)? with (?:the \w+(?:er|est) (?:one|title|name|wording|version)|\d+px)
    ^(?:write|draft) (?:a|an|the|me)
    ^never (?:mind|seen|heard|thought|had|knew|been|got|saw|understood)
    go with (?:the flow|you\b|me\b)|lunch|dinner|breakfast|coffee|tea|nap|pizza|sushi|beer|gym
    vacation|to bed|take a break|call it a (?:day|night)|my (?:cat|dog|kid|wife|husband)|brb|afk
    ^i (?:am|will be) (?:out|off|away|on leave|back)
    有[的些](?:团队|公司|人)|听说|[网档]上说|(?:同事|用户|报错)说|别人|别的组
    上家|以前(?:公司|的)|文案[是写改]|润色|提示[语不“]
    吃(?!内存|性能|资源|cpu|满)|喝|睡觉|下班|休息|放假|请假|奶茶|咖啡|健身|烦死|记不住|按钮(?:改成|文字|写)
    写一?篇
""")
# A clause that only hands out the next piece of work.
REQUEST = Cue(r"""
    ^(?:(?:can|could|would|will) you|go ahead|now \w+|get started|start (?:with|on|by))
    ^(?:redo|fix|amend|update|change|revert|add|set|wire|do|write|rerun) (?:it|that|this|them|those)
    ^(?:你先|你去|你来|你把|帮我|麻烦|开始|去改|改一下|改下|改吧|先把|先写|顺便|重新|重写|把这|把刚)
""")
REASON = Cue(r"""
    ^(?:because|otherwise|since|that way|reason|it|they|we (?:got|had|can not)|instead)
    ^(?:因为|不然|否则|原因|主要是|这样|免得|毕竟)
""")
ANOTHER = opening(r"(?:also|and|plus|oh|one more|second|separately)\b", "另外|还有|对了|其次|第二")
# News, even when it comes after "fyi".
NEWS = Cue(r"""
    ^i (?:just |have |have not |already )?(?:\w+ed|run|sent|made|wrote|left)
    again$
    ^我(?:刚|已经)
""")
# What should be so, and is not: the report of a bug.
COMPLAINT = Cue(r"""
    should .*\b(?:but it|yet here|and it is not)|but (?:the \w+|it) is (?:blank|empty|broken)
    现在(?:没|却|不)
""")
RETRACTION = Cue(r"""
    scratch that|forget (?:that|it|what i said)|on second thoughts?|changed? (?:my mind|of plans?)
    take that back|ignore (?:that|what i said)|never ?mind
    算了|当我没说|撤回|改主意|作废|收回|推翻
""")
CHANGE = Cue(r"""
    instead|actually|switch\w*|after all|no longer
    改用|改成|改为|换成|还是|不再
""")

"""How people word a conclusion, and how they word what only looks like one.

Each pattern is tried on one clause, in lower case, without its quotations and opening filler.
"""

from __future__ import annotations

import re


def _any(*branches: str) -> re.Pattern[str]:
    # re.ASCII: otherwise \b misses a word that touches Chinese text.
    return re.compile("|".join(branches), re.ASCII)


FILLER = _any(
    r"(?i:^(?:(?:ok(?:ay)?|k|alright|all right|right|so|and|also|oh|ah|well|yeah|yes|yep|fine|good"
    r"|great|cool|nice|thanks|thx|hmm+|ugh|actually|anyway|then|but|plus|sure|hey|please|pls|wait"
    r"|one more thing|again|nah|nope|no(?= *[,.:!-]| we\b| i\b)|wrong|sorry|sounds good|makes sense"
    r"|scratch that|on second thoughts?|as i said|like i said|correction)(?![\w'’-])"
    r"|(?:好的?|行|嗯+|哦+|对|可以|停|不对|不行|不是|错了|那?算了|等等|ok)(?=[\s，,。！!：:]|$)"
    r"|对了|另外|还有(?=[\s，,：:])|那么|那(?![个些种样里边台条次])|所以|顺便说一?[下句]"
    r")[\s，,。.!！：:—-]*)"
)
# Words that ask for what follows to be kept. They are left out of it.
KEEP = _any(
    r"(?i:^(?:(?:just |you should )?remember(?! (?:when|how|what|the time|me\b))(?: that| this| to)?"
    r"|(?:keep|bear) in mind(?: that)?|(?:don['’]?t|do not|never) forget that|note (?:that|this)"
    r"|(?:make|take) a note(?: that| of this)?|note to self|note(?= *:)|for (?:future )?reference"
    r"|for the (?:record|future)|for next time|(?:just )?so you know|(?:just )?fyi|heads[ -]up"
    r"|be aware(?: that)?|worth (?:noting|remembering|knowing)(?: that)?|gotcha(?= *:)"
    r"|important(?= *:)|write this down|lesson learn(?:ed|t)|til(?= )|reminder(?= *:))\b"
    r"|^(?:请你?|你要?|帮我|给我)?(?:记住了?(?!密码|我[的吗])|记一下|记下来?|记着|记好了?|牢记|切记|记一笔|备忘"
    r"|记录一下|提醒一?[下句]|注意一?下?(?=[\s，,：:])|要注意|有个坑|说明一下))[\s，,：:—-]*"
)
DECISION = _any(
    r"\b(?:we|i|team)(?:['’]?ve| have| has| all| finally| just)* (?:decided|agreed|settled on|chose"
    r"|chosen|opted|landed on|picked|went with|standardi[sz]ed on)\b(?! i\b| that i\b)",
    r"\b(?:let['’]?s|we['’]ll|we will|i['’]ll|we['’]?re|we are|we|i['’]?m)(?: just| gonna| going to)?"
    r" (?:go(?:ing)? (?:with|for)|stick(?:ing)? (?:with|to)|stay(?:ing)? (?:with|on)|settle on"
    r"|standardi[sz](?:e|ing) on|adopt(?:ing)?|switch(?:ing)?(?: \S+){0,4} to)\b",
    r"^(?:let['’]?s|we['’]?ll|we will|we['’]?re going to|we['’]?re gonna)(?: just)? "
    r"(?:use|store|host|pin|ship with|keep \S+ (?:in|on|as))\b",
    r"^we(?:['’]?re| are) (?:moving|migrating|dropping|keeping|going(?! to\b)|not going with)\b",
    r"^(?:decided|agreed|settled) (?:on|to|that)\b|^(?:just )?(?:go|going|stick|sticking) with\b",
    r"^(?:the |our |my )?(?:final )?(?:decision|verdict|conclusion|decided|agreed|settled)"
    r"(?: made)?(?::| is\b| was\b)|^final (?:call|answer|plan|choice|design)\b",
    r"\b(?:it['’]?s|that['’]?s|is) (?:decided|settled|final)\b|\block (?:it|that) in\b|\bsigned off\b",
    r"^(?!(?:what|where|how|here|there|that|as|whatever)\b)(?!.*\b(?:what|way|how|as|where) it is)"
    r"\S+(?: \S+){0,3} it is\b(?: then| for .*)?$",
    r"^(?:use|switch to|move to) .*\binstead\b.*\b(?:for|in|on|as)\b|^use \S+ instead(?: of \S+)?$",
    r"^(?:use|switch to) \S+(?: \S+)? for (?:all|every|the \w+ (?:layer|service|store|queue))",
    r"(?<![你能来再何么法来好难])决定(?![了的权于性因])|决定了.|最终(?:方案|决定|选|定|采用|用|还是)|最后(?:定|选|还是)",
    r"结论(?:就?是|[:：])|敲定|拍板|说定了|商定|定下来|(?<![一确肯绑锁固稳指设搞约规决否判])定(?:了|为|成|用)|就这么定",
    r"(?:确定|确认|商量好了?|说好了?)(?:用|使用|采用|走|选)|方案(?:就是|定|确定)|就定|选定|选型",
    r"就(?:用|选|走|采用|按|上|存|放)(?!不|了|完|线|传|着)|还是(?:用|选|走|上|采用).*(?:吧|好了)|^(?:我们|咱们?)?采用",
    r"(?<![不别])改用|(?:全部|统一|整体|全面|正式)(?:换成|改成|迁到|切到|迁移到)|(?:跟|和).{1,8}(?:对过|确认过|定的)",
    r"^(?:选|用|走).{1,20}(?:吧|好了)$",
)
# Such a decision is only a conclusion if it speaks of a whole.
SWEEPING = _any(r"\b(?:all|every|everywhere|across)\b.* then$")
STANDING = _any(
    r"\b(?:from (?:now|here) on|going forward|moving forward|in (?:the )?future|henceforth"
    r"|as a (?:general )?rule|rule of thumb|(?:house|hard|team|ground|standing|general|new) rule"
    r"|no exceptions|ever again|under no circumstances)\b|^rule:|^next time\b|^ever$",
    r"\b(?:our|the|team|house|company|project|repo) (?:\w+ )?(?:convention|policy|rule|standard|style)"
    r"(?: here)?(?: is\b| says\b|:)|\bby convention\b|^(?:convention|policy)\b.*(?::|\bis\b)",
    r"^(?:(?:we|you)(?: should| must)? )?(?:always|never)(?! mind| ?mind| seen| heard| thought| had"
    r"| knew| been| used| tried| got| wanted| liked| saw| happen| fails| the\b| a\b| \w+[^s]s\b"
    r"| \w+[^e]ed\b) \w",
    r"\b(?:must|should) (?:always|never)\b|^(?:don['’]?t|do not) ever\b|\bi (?:always|never) want\b",
    r"^(?:以后|今后|往后|从今|从现在|后续都|之后都|下次|接下来都)|(?:以后|今后|往后)(?:都|一律|统一|不|别|就|所有|请)",
    r"一律|永远(?:不要|别|不能|不许|用|都要)|千万(?:不|别)|严禁|禁止|不许|不准(?![确了的])|不允许|绝对?不[要能]|任何时候",
    r"(?:约定|规范|规矩|惯例|规定|原则|习惯)(?:就?是|[:：]|上)|老规矩|(?:团队|公司|组里|项目|我们)(?:有个?)?(?:约定|规定|要求)",
)
PREFERENCE = _any(
    r"^(?:(?:i|we)(?: really| much| generally| strongly| usually)? )?prefer\b(?!-)",
    r"^(?:i|we) (?:like|want) (?:my|our|all|every)\b|^i (?:like|want) \w+s (?:to be|kept|in|with)\b",
    r"^i(?:['’]d| would) rather (?:you|have|see)\b|^i (?:don['’]?t like|hate|dislike) (?:when|it when"
    r"|\w+(?: \w+)?s\b)|\bmy preference\b",
    r"^(?:whenever|every ?time|any ?time|each time|when|before|after) (?:you|we)\b(?! (?:are|['’]re"
    r"|get a|have a|finish|were|did|said|\w+ed)\b)(?!['’]re done)",
    r"^(?:stop|quit) (?!\w*thing)\w+ing\b|^no more \w|^(?:don['’]?t|do not)\b.*\b(?:unless|without"
    r" (?:asking|checking)|anywhere|in this (?:repo|project|codebase)|ever|any ?more|every)\b",
    r"^(?:all|every|each|any|new) (?:\S+ ){1,5}?(?:must|should|needs?|ha(?:s|ve) to|go(?:es)?|gets?)\b",
    r"^(?:no|only) \S+(?: \S+){0,3} in (?:this|our|the) (?:repo|project|codebase)\b",
    r"^we (?:don['’]?t|do not) (?:use|do|allow|deploy|ship|commit|merge|push|support|write|mock"
    r"|release|store|log)\b|^we (?:only |all )?(?:use|follow|write|name|squash|rebase|indent)\b",
    r"^(?:use|keep|write|put|prefix|name|reply|answer)\b.*\b(?:everywhere|by default|always"
    r"|(?:in|for|across) (?:this|the whole|our) (?:repo|project|codebase))\b",
    r"\b(?:is|are) (?:banned|forbidden|off[- ]limits|mandatory)\b",
    r"我(?:个人|一般|比较|更|还是)*(?:习惯|喜欢|偏好|倾向|不喜欢|讨厌|受不了)|我希望你|不要再|别再|(?:别|不要)(?:老是?|总是?|每次|动不动)",
    r"(?:每次|每个|每条|所有|凡是|任何|新增的?|新的).*(?:都要|都得|必须|都用|都走|都加|都放|要先|记得)|都必须|都不[要能]|务必",
    r"(?<!再)统一(?:用|使用|走|放|存|按|以|采用|叫|写|返回|由|加|在|通过)|.(?:之前|前)(?:都|必须|一定)|.一定要|.必须",
    r"(?:我们|咱们|团队|公司|组里|项目|仓库).{0,10}(?:不用|只用|都用|用的是|从不|不.{1,6}的$)",
)
FACT = _any(
    r"^we(?:['’]?re| are) (?:still |stuck |all )?(?:on|using|pinned|locked|limited)\b",
    r"^we (?:still )?(?:(?:have to|need to|must) (?:support|stay|keep|comply)|can['’]?t (?:use|upgrade)"
    r"|(?:only )?(?:run|deploy|host|target|support|store|keep)|only have)\b",
    r"^(?:this|the|our) (?:repo|project|codebase|team|company) (?:only )?(?:uses|runs|targets|requires)\b",
    r"^our (?:\S+ ){1,3}(?:(?:is|are) (?:on|in|at|behind|hosted|all|only)|runs?|uses?|lives?|only)\b",
    r"\bonly (?:supports?|accepts?|allows?|speaks?|works (?:with|on|over|from)|reachable)\b",
    r"\b(?:is|are) (?:\w+ )?(?:capped|limited|rate[- ]limited|owned|managed|generated|stored|hosted"
    r"|pinned|shared) (?:at|to|by|as|in|on|from|with)\b|\b(?:is|are) always (?:in|utc|stored)\b",
    r"\b(?:is|are)\b.*\b(?:everywhere|throughout|across the)\b|\b(?:caps|maxes out|tops out) at\b",
    r"^(?:prod|production|staging)\b(?: \S+){0,2} (?:runs|uses|lives|listens|is (?:on|behind|still on))\b",
    r"(?<![也不])(?:都是|全是|全都是)(?![这那我你错红空一]|因为|null|乱码|好的|对的|正常)...|只(?:支持|认|接受|允许)|只能(?:用|走|从|在|通过|连)",
    r"(?:上限|限额|限流|限制|单位)(?:是|为)|最多只|(?:生产|线上|测试|预发|正式)(?:环境|库|机器?|服务器).{0,8}(?:用的|跑的|还是|端口|地址|版本)",
    r"(?:要|得|需要)兼容|(?:部署|托管)在|是.{1,14}(?:自动生成|维护|负责)的|归.{1,10}(?:管|维护|负责)",
)
CORRECTED = _any(
    r"(?i:^(?:no|nope|wrong|actually|correction|that['’]?s wrong)\b)|^(?:不对|不是|错了|不，)"
)
CONTRAST = _any(
    r"\b(?:is|are|uses?|lives?|runs?|goes|means|it['’]?s)\b.*\w,? not \w",
    r"是.+(?:不是|而非)|不是.+是|用.+不[是用]",
)
CAUSE = _any(
    r"\broot cause(?: \S+){0,7}? (?:is|was|turned out)\b|\broot cause(?: found)? ?[:—-]",
    r"\b(?:the|real|actual|underlying) (?:cause|culprit)(?: \S+){0,5}? (?:is|was)\b|\bculprit:",
    r"\b(?:is|was) the (?:root cause|culprit|cause)\b|\bturn(?:s|ed) out\b|^cause:",
    r"\b(?:was|were|is|are) caused by\b|\btraced (?:it|this) (?:back )?to\b",
    r"根本原因|根因|真正的?原因|罪魁祸首|问题(?:就?出在|根源)|原因(?:就?是|在于|[:：])|原来是(?!这|你|那)|是.{2,40}(?:导致|引起|造成)的",
)
# These count only after the user has reported a fault.
DIAGNOSIS = _any(
    r"\bthe (?:real |actual )?(?:bug|problem|issue|reason)(?: here)? (?:was|is that|is:)",
    r"\b(?:happen(?:s|ed)|fail(?:s|ed)|crash(?:es|ed)|broke|it was|was \w+) because\b",
    r"是因为|是由于|问题在于",
)
FOUND = _any(
    r"(?i:^(?:i |ok,? )?(?:found (?:it|the (?:bug|cause|problem|issue|leak|culprit|root cause))"
    r"|figured it out|tracked it down|confirmed|reproduced(?: it)?|that['’]?s (?:it|the bug)"
    r"|mystery solved)(?= *[.:!,—-]|$)|^(?:问题|原因)?(?:找到|查到|定位到|查出来|查清楚?|复现|确认|破案)"
    r"(?:原因|问题)?了(?=[\s，,。：:！!]|$))[\s，,。.：:！!—-]*"
)
EXPLAINS = _any(
    r"\b(?:because|so|which|while|but|caus\w+|never|without|instead)\b|导致|因为|所以|没|不|超|丢|被|时"
)
FAULT = _any(
    r"\b(?:fail|crash|error|bug|brok|break|slow|hang|leak|flak|wrong|timeout|tim(?:es|ing) out|dies"
    r"|stuck|missing|duplicate|twice|double|why|random|reset|drop|freez|oom|nan\b|[45]\d\d|n['’]?t\b)",
    r"失败|报错|崩|闪退|慢|卡|超时|丢|异常|不对|为什么|为啥|怎么回事|重复|泄漏|乱码|偶尔|偶发|老是|居然|不了|不上|不到|变成|挂",
)

QUESTION = _any(
    r"^(?:should|shall|can|could|would|will|do|does|did|is|are|was|were|have|has|(?:is|are|does|did|should)"
    r"n['’]?t) (?:we|i|you|it|this|that|there|they|the|our)\b",
    r"^(?:what|whats|why|how|which|who|where|wdyt|thoughts|any idea|explain|tell me)\b|\bwhether\b",
    r"[吗呢么]$|是不是|要不要|能不能|会不会|有没有|可不可以|行不行|好不好|该不该|是否|怎么|为什么|为啥|如何|哪[个种些]|是啥|是什么",
)
DOUBT = _any(
    r"\b(?:maybe|perhaps|might|probably|possibly|likely|could be|could also|may be|not sure|unsure"
    r"|i guess|my guess|suspect|wonder\w*|thinking (?:of|about)|consider\w*|leaning|tempted|tbd"
    r"|undecided|unknown|unclear|hypothe\w+|suppose|seems?|looks like|pending|let['’]?s try|we could"
    r"|would be|someday|eventually|at some point|wish|kidding|jk|lol|haha)\b",
    r"(?:n['’]?t|\bnot|\bnothing|\bnobody|\bno one)(?: \w+){0,2} (?:decided?|confirm\w*|settled|agreed"
    r"|final|found|know)\b|^(?:if|unless|assuming|say|imagine|once|until|either)\b",
    r"可能|也许|或许|大概|估计|好像|似乎|怀疑|说不定|不一定|考虑|打算|试试|试一?下|看看|要不(?!然)|假如|假设|万一|待定|再说$|哈哈",
    r"^(?:如果|要是|等)|[没未](?:有|最终)?(?:定|决定|确定|想好|结论|找到|查|拍板|敲定)|[才再](?:决定|定|说|看|议|拍板)|不确定$|不清楚|不知道",
)
TEMPORARY = _any(
    r"\b(?:for now|for the moment|for the time being|right now|(?:for )?this (?:time|once|one|run|pr"
    r"|test|demo|commit|task|session|file)|today|tonight|tomorrow|yet|temporar\w+|just for|one-off"
    r"|this (?:morning|afternoon)|and see|throwaway)\b",
    r"这次|本次|这回|暂时|临时|暂且|今天|今晚|明天|下午|待会|一会|回头|先(?:用|按|这样|不|别|随便|写死|凑合|放)|^先",
)
# Hearsay, copy for the product, complaints, and life away from the code.
ASIDE = _any(
    r"\b(?:some|many|most|other) (?:teams|people|companies|projects)\b|\bused to\b|\b(?:old|last"
    r"|previous) (?:job|company|team)\b|\b(?:blog|article|tutorial|someone|reddit) (?:\w+ )?sa(?:ys|id)\b",
    r"\b(?:proofread|translate|reword|tooltip|placeholder text|(?:should|that|to) (?:say|says|read))\b",
    r"\b(?:lunch|dinner|breakfast|coffee|tea|nap|pizza|sushi|beer|gym|vacation|weekend|bed|a break"
    r"|call it a (?:day|night)|my (?:cat|dog|kid|wife|husband)|birthday|brb|afk)\b",
    r"有的(?:团队|公司|人)|有些(?:团队|公司|人)|听说|网上说|别人|上家|以前(?:公司|的)|文案|翻译|润色|提示语",
    r"吃|喝|睡|下班|休息|放假|请假|周末|奶茶|咖啡|外卖|健身|烦死|记不住",
)
# A clause that only hands out the next piece of work.
REQUEST = _any(
    r"^(?:(?:can|could|would|will) you|go ahead|now \w+|get started|start (?:with|on|by)"
    r"|(?:redo|fix|amend|update|change|revert|add|set|wire|do|implement|write|rerun|delete|remove)"
    r" (?:it|that|this|them|those|these)\b)",
    r"^(?:你先|你去|你来|你把|帮我|麻烦|开始|去改|改一下|改下|改吧|先把|先写|顺便|重新|重写|把这|把刚)",
)
REASON = _any(
    r"^(?:because|otherwise|since|that way|reason|it|its|they|we (?:got|had|can['’]?t)|instead)\b",
    r"^(?:因为|不然|否则|原因|主要是|这样|免得|毕竟)",
)
ANOTHER = _any(
    r"(?i:^(?:also|and|plus|oh|one more|second|separately)\b)|^(?:另外|还有|对了|其次|第二)"
)
RETRACTION = _any(
    r"\b(?:scratch that|forget (?:that|it|what i said)|on second thoughts?|changed? (?:my mind|of plans?)"
    r"|take that back|ignore (?:that|what i said)|never ?mind)\b|算了|当我没说|撤回|改主意|作废|收回",
)
CHANGE = _any(
    r"\b(?:instead|actually|switch\w*|after all|no longer|then)\b|改用|改成|改为|换成|还是|不再|那就"
)

ASSENT = _any(
    r"\byour (?:suggestion|recommendation|plan|proposal|idea|approach|way|pick)\b|\bwhat you (?:said"
    r"|suggested|recommend\w*|proposed)|\b(?:go(?:ing)? (?:with|for)|let['’]?s (?:do|use)) (?:that|this|it)"
    r"(?: one| approach| plan| then)*(?:$|[,.])|^(?:agreed|deal|sold|do that|approved)(?:$|[,.])",
    r"(?:按|照|用)你(?:说|的|推荐|建议)|听你的|就这么(?:定|办|做|干)|就(?:按|用|选)?这[个样](?:方案)?(?:来|做|定)?(?:吧|了|$)|^同意",
)
RECOMMENDS = _any(
    r"(?i:\b(?:i(?:['’]d| would)? (?:recommend|suggest|propose)|i(?:['’]d| would) (?=use|put|keep|store)"
    r"|i(?:['’]d| would) (?:go with|pick|choose|lean towards?)"
    r"|my (?:recommendation|suggestion|pick)(?: is| would be|:)) *)|(?<!不)我?更?(?:建议|推荐|倾向于?)[:：]?"
)
NEW_TOPIC = _any(
    r"\b(?:(?:new|different|another|next|separate) (?:topic|subject)|switch(?:ing)? (?:gears|topics?)"
    r"|chang\w+ (?:the )?(?:topic|subject)|moving on|(?:let['’]?s) move on|on another note"
    r"|something (?:else entirely|different))\b|^unrelated\b|换个?一?个?话题|另一件事|说点别的|下一个(?:话题|任务)|新话题",
)

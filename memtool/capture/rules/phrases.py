"""How people word a conclusion. Each cue is tried on one clause."""

from memtool.capture.rules.patterns import Cue, opening

# Words that ask for what follows to be kept. They are left out of it.
KEEP = opening(
    r"(?:(?:just |you should |(?:one|another) thing to |something to )?remember"
    r"(?! (?:when|how|what|the time|me|to)\b"
    r"| (?:that|the) \w+ (?:from|you|we|i)\b)(?: that| this(?= *[:,.]|$))?"
    r"|(?:(?:one|another) thing to )?(?:keep|bear) in mind(?: that)?|note (?:that|this)"
    r"|(?:don['’]?t|do not|never) forget(?! to\b)(?: that)?|(?:make|take) a note(?: that| of this)?"
    r"|note to self|note for (?:later|next time)|for (?:future )?reference|write this down"
    r"|for (?:the record|the future|next time)|(?:just )?so you know|(?:just )?fyi"
    r"|heads[ -]up|be aware(?: that)?|worth (?:noting|remembering|knowing)(?: that)?"
    r"|(?:note|gotcha|important|reminder|nb|psa)(?= *:)|lesson learn(?:ed|t)|til(?= ))\b",
    r"(?:请你?|你要?|帮我|给我)?(?:记住了?(?!密码|我[的吗])|记一下|记下来?|记着|记好了?|牢记|切记)",
    r"你要记得|记一笔|备忘一?下?|记录一下|提醒你?一?[下句]|有个坑|说明一下|补充一[下点句]",
    r"(?:[请要]|需要)?注意一?下?(?:(?=[\s，,：:])|$)",
)
DECISION = Cue(r"""
    (?:we|team)(?: have| has| all| finally| just)* (?:decided|agreed|settled on|chose|chosen|voted)
    (?:we|team)(?: have| has| all)* (?:opted|landed on|picked|went with|standardi[sz]ed on)
    (?:we|team)(?: have| has)? concluded|(?:is|was) the (?:right call|way to go)
    ^let us use (?!(?:the|this|that|these|those|it|an?|my|your|some)\b)(?:\S+ ){1,3}(?:for|as)
    i(?: have)? (?:decided|settled) (?:on|we|that|to (?:use|go with|keep|drop|move|switch))
    (?:let us|we|i)(?: will| are| am)?(?: just| gonna| going to)? (?:go|going) (?:with|for)
    (?:let us|we)(?: will| are)?(?: just)? (?:stick|stay)(?:ing)? (?:with|to|on)
    (?:let us|we)(?: will| are)? (?:settle on|standardi[sz](?:e|ing) on|adopt(?:ing)?)
    (?:let us|we)(?: will| are)? (?:switch|migrat)(?:e|ing)?(?: \S+){0,4} to
    ^we (?:will|are going to|are gonna)(?: just| not)? (?:use|be using|store|host|pin|keep|support)
    ^we are (?:moving|dropping|keeping|going(?! to\b)|not going (?:with|to)|not (?:doing|using))
    ^(?:decided|agreed|settled) (?:on|to|that)
    ^(?:just |were )?(?:go|going|stick|sticking) with
    ^(?:the |our |my |team )?(?:final )?(?:decision|verdict|conclusion)(?: made)?(?::| is| was)
    ^(?:decided|agreed|settled|bottom line|outcome|approved):
    ^final (?:call|answer|plan|choice|design)
    (?:it|that) is (?:decided|settled|final)|that settles it|call is made|lock (?:it|that) in
    signed off
    ^(?!.*\b(?:what|way|how|as|where|here|there|whatever|time|if|think)\b)(?:\S+ ){1,4}it is$
    ^(?:\S+ ){1,3}it is (?:then$|for (?:the|our|all))
    ^use \S+ instead(?: of \S+)?(?: for .*)?$
    (?:all|every|everywhere|across)\b.* then$
    (?<![你能来再何么法好难的个])决定(?![的权于性因]|了?$|了.{1,12}的.{1,4}$)
    最[终后](?:的?方案(?:就?是|为|[:：用定选走])|决定|选|定|采用|用|还是)
    结论(?:就?是|[:：])|就这么定
    ^(?:那?就)?确?定了(?:$|[:： 用走选])
    敲定|拍板|说定了|商定|定下来|选定
    (?<![一确肯绑锁固稳指设搞约规决否判])定(?:了 ?[a-z用]|为|成|用)
    (?:确定|确认|商量好了?|说好了?)(?:用|使用|采用|走|选)|方案(?:就是|就?定|确定)|就定(?![位时义])
    (?:讨论|商量|评估|评审|对比|权衡)(?:下来|完|过|后|之后|通过|结果)
    ^经过?(?:讨论|评估|评审|对比)
    [跟和].{1,8}(?:对过|确认过|定的)
    ^(?:我们|咱们?)(?:就|还是)?(?:采用|选|改用|不再(?:支持|维护|使?用))
    (?:框架|数据库|方案|引擎)选 ?[a-z]
    (?:全部|统一|整体|全面|正式)(?:换成|改成|改用|迁到|切到|迁移到)
    (?:就|还是|[^不别]改)(?:用|选|走|采用|上) ?[a-z]
""")
# These decide something only when options have just been weighed.
PICK = Cue(r"""
    ^(?:let us|we will|we|i will)(?: just)? (?:do|use|go|keep|take|pick|put|store|run|move|build)
    ^(?:just )?(?:use|go|pick|take|keep|switch to|move to|do)(?! (?:it|that|this|not|a|me|ahead)\b)
    ^(?:the )?plan is|^sold$
    \w+ (?:then|wins|won|is fine|is the way|works for (?:me|us))$
    就(?:用|选|走|采用|按|上|存|放|做)(?![不了完线传着])|还是(?:用|选|走|上|采用)|直接(?:用|上|走)
    (?<![不别])(?:改用|换成|改成|改走|采用)|[用选走].{1,20}(?:吧|好了)$|就.{2,16}[吧了]$
    ^(?:选|用|走|就|上 ?[a-z])
    [a-z] ?吧$
""")
WEIGHING = Cue(r"""
    or|vs|versus|options?|either|alternativ\w+|recommend\w*|suggest|trade-?offs?|pros|whereas
    which|approach(?:es)?|compar\w+|2[.)]
    还是|或|要么|方案|[两三几]种|建议|推荐|前者|对比|选型|也可以|哪[个种]|怎么[选做]
""")
STANDING = Cue(r"""
    from (?:now|here) on|(?:going|moving) forward(?! with)|in (?:the )?future(?! \w+s\b)
    henceforth|ever again
    as a (?:general )?rule|rule of thumb|(?:house|hard|team|ground|standing|general) rule
    no exceptions|under no circumstances|how many times|i (?:told|keep telling) you
    ^(?:(?:a |new |another )*rule|rules?)(?: for .{1,30}| of mine| here)?(?::|$)
    ^next time(?! i\b)
    ^(?:ever|always|in general|generally|every time|everywhere)$
    (?:our|team|house|company|project|repo) (?:\w+ )?(?:convention|policy|rule|style)(?: is|:)
    (?:convention|policy|rule) (?:here|in this \w+) is|by convention|(?:team|company) policy
    ^(?:the )?(?:convention|policy)(?::| is)
    ^(?:we |you (?:should|must) )?(?:always|never) (?!(?:the|a|fun|\w+[^s]s|\w+[^e]ed)\b)\w+
    ^(?:make sure (?:you|to)|remember to|be sure to) (?:always|never)
    (?:must|should) (?:always|never)(?! have| see| happen)|do not ever|i (?:always|never) want
    ^(?:你|我们|咱们)?(?:以后|今后|往后|从今|从现在|后续都|之后都|下次|接下来都)(?!我|注意$|一定$|的事|吧|$)
    今后|往后|(?<![了完])以后(?:一律|统一|别|不要|所有|请|都[用要得按走])|说[过了](?:多少|很多|好几)[次遍]
    一律|永远(?:不要|别|不能|不许|用|都要)|千万[不别]
    (?<!提示|返回|显示|报错)(?<![被说])(?:严禁|禁止|不许|不准(?![确了的啊吧]|$)|不允许)
    (?:后面|后续|项目|全部|一直|以后)都(?:这样|这么|按这)|硬性(?:要求|规定)|红线|铁律
    绝对?不[要能]|任何时候|老规矩|(?:约定|规范|规矩|惯例|规定|原则|习惯)(?:就?是|[:：]|上)
    (?:团队|公司|组里|项目|我们)(?:有个?)?(?:约定|规定|要求)|[有定立]个(?:规矩|约定|规范)
""")
PREFERENCE = Cue(r"""
    ^(?:(?:i|we)(?: really| much| generally| strongly| usually| would)? )?prefer(?!-| the| th[ia])
    ^(?:i|we) (?:like|want) (?:my|our|all(?! the)|every|\w+s (?:to|in|with|kept)|(?!more)\w+ \w+s)
    ^i (?:want|expect) .* (?:on|in|for) (?:every|all|each)
    ^i (?:would rather (?:you|have|see)|(?:do not like|hate|dislike) (?:when|it when|\w+ \w+s))
    my preference
    ^i (?:would like|want|need|expect) you to (?:always|never|ask|check with|avoid|stop|only)
    ^(?:make sure|ensure)(?: that)? (?:every|each|all new|any)
    ^(?:remember|make sure|be sure) to .* (?:before|after|whenever) (?!you (?:go|finish)|th[ia])\w+
    ^(?:do not|avoid) (?:add|use|put|write|include|log) (?!th)(?:\w+ )?\w+s (?:to|in)(?! th| it)
    ^do not (?:touch|edit|modify|change) .*(?:generated|vendored|by hand|directly|manually)
    ^use (?!(?:the|this|that|it|an?|my)\b)\S+(?: \S+)? (?:rather than|over|instead of) \w+
    ^(?:whenever|every ?time|any ?time|each time|when) you (?:add|write|create|touch|change|edit)
    ^(?:whenever|every ?time|any ?time|each time|before) you (?!are|get|start|go|do that)\w+
    ^(?:when|before|after) (?:writ|add|creat|nam|commit+|edit|touch|chang|review|push|merg)ing
    ^(?:stop|quit) (?!\w*thing|running|working|\w+$)\w+ing(?! and)
    ^(?:do not|no|avoid) .*\b(?:unless|without (?:asking|checking|my)|anywhere|ever|any ?more|every)
    ^(?:do not|avoid) (?:use |put |add |write |leave |commit |log )?(?:\w+ )?\w+s in \w+(?: \w+)?s
    ^(?:all|every|each|any|new) (?!of |the )(?:\S+ ){1,5}?(?:must|needs?|has to)
    ^(?:all|every|each|any|new) (?!of |the )(?:\S+ ){1,5}?should(?! show| pass)
    ^(?:all|every|each|any|new) (?!of |the )(?:\S+ ){1,4}?(?:go|goes|gets?(?! an? [\de])|uses?)
    ^(?:all|new) (?!of |the )(?:\S+ ){1,5}?have to
    ^\w+(?: \w+)?s (?:must|should|always|never|only|go|belong) (?:be|go|use|have|in|under|through)
    ^we (?:do not|only|all) (?:use|do|allow|deploy|ship|commit|merge|push|support|write|mock|log)
    ^we (?:use|follow|write|name|squash|rebase|indent)(?! (?:it|this|that|them)\b)
    ^(?:use|keep|write|put|prefix|name|reply|answer) .*\b(?:everywhere|by default|always)
    ^(?:do not|no|only|avoid|use|keep) .*\b(?:in|for|across) (?:this|our) (?:repo|project|codebase)
    ^(?:in|for|on) (?:this|our) (?:repo|project|codebase|team)(?! wh| how| is | are | do )
    ^by default (?:use|answer|reply|write|keep|run)
    ^(?:nobody|no one) (?:\w+s) .*(?:here|directly|ever)
    (?:is|are) (?:banned|forbidden|off[- ]limits|mandatory|not allowed)
    (?:in|on|for) (?:all|every) .* (?:please|pls)$
    我(?:个人|一般|比较|更|还是)*(?:习惯|喜欢|偏好|倾向|不喜欢|讨厌|受不了)(?![这那你第了])
    我希望你|(?:不要|别)再(?!.{1,2}了$)
    (?:别|不要)(?:老是?|总是?|每次|动不动|擅自|自作主张)|都必须|都不[要能]|务必
    (?:每次|每个|每条|所有|凡是|任何|新增|新的).*(?:都[要得](?!等|好几|很)|必须|都[用走加放]|要先|记得)
    (?<!再)统一(?!改|成|重试|处理|回复|看|一下|下$)..|.前(?:都|必须|一定|要?先问|要先)
    ^(?![这那]个).+(?:一定要|必须)
    (?:我们|咱们|团队|公司|组里|项目|仓库).{0,10}(?:不要?用|只用|都是?用|用的是|从不|不.{1,6}的$)
    [里中](?:不要|不能|别)(?:用|写|打|出现|放|带|加)|(?:不要|别)在.{1,8}[里中]|默认(?:都|用.*回)
    ^(?:全部|都|只)用
    ^(?!把|这|那).*(?:回复|回答|注释|提交信息|文档|命名|日志|commit).{0,6}用(?:中文|英文|中英)
    ^(?:记得)?每次.{1,10}[前后](?:都要?|要|记得)?(?:更新|跑|检查|执行|备份)
    (?:不要|别|不能)直接(?:往|向|操作|连|推|提交|调用| ?push)
    (?:日志|代码|注释|提交|测试)里?(?:不要|不能|别)(?:打印|记录|出现|包含|写死|依赖)
    ^(?:不要|别)用(?![这那它])
    (?:我们|咱们).{0,6}不(?:建|写|做|走|存|搞|支持)|(?<![我你])不让(?:用|$)
    ^(?:do not use|avoid using|we avoid)(?! (?:it|that|this|the|those|them|my|a)\b)
    ^\w+(?: \w+)?[^s\W]s (?:always|never|only) (?!\w+(?:s|ed)\b|fail|take|work|seem|break|finish)\w+
    ^(?:\w+ ){1,2}(?:must|should) not (?:be|use|have|contain|import|call|depend)
    so (?:never|always) \w+
""")
FACT = Cue(r"""
    ^we are (?:still |stuck |all )?(?:on(?! it| track| the)|using|pinned|locked|limited)
    ^we (?:still )?(?:have to|need to|must) (?:support|stay|comply|retain)
    ^we (?:can not (?:use|upgrade)|(?:only |still )?(?:run(?! out| into)|deploy|host|target|store))
    ^we (?:only |still )?support
    ^(?:this|the|our) (?:repo|project|codebase|team|company) (?:only )?(?:uses|runs|targets|is on)
    ^our (?:\S+ ){1,3}(?:(?:is|are) (?:on|in|at|behind|hosted|all|only)|runs? on|uses?|lives?|only)
    only (?:supports?|accepts?|allows?|speaks?|has \d+\w*|works (?:with|over|from)|reachable)
    (?:is|are) (?:\w+ )?(?:capped|limited|rate[- ]limited|owned|managed|pinned) (?:at|to|by)
    (?:is|are) (?:\w+[ -]?)?(?:generated|stored|hosted|shared) (?:by|as|in|on|from|with)
    (?:is|are) (?:always (?:in|utc|stored)|the source of truth|read[- ]only|case[- ]sensitive)
    (?:is|are) \w+ .*\b(?:everywhere|throughout)|(?:caps|maxes out|tops out) at
    (?:has to|have to|must|can not) (?:stay|remain|leave the|be upgraded|be changed)
    (?:legal|compliance|security|contract) (?:requires|says|will not|does not allow)
    ^(?:prod(?:uction)?|staging)(?: \S+){0,2} (?:runs|uses|lives|listens|is (?:still )?on|is behind)
    (?<![也不些])(?:都是|全是)(?![这那我你错红空一小]|因为|null|乱码|好的|对的|正常|超时)...
    只(?:支持|认|接受|允许)|只能(?:用|走|从|在|通过|连)|只有 ?\d+ ?[kmg]|最[高低大]只?能?(?:到|支持)
    为准|合规要求|监管要求
    (?:上限|限额|限流|限制|单位)(?:是|为)|最多只|每(?:秒|分钟|小时|天)(?:最多|只能|限)
    (?:生产|线上|测试|预发|正式)(?:环境|库|机器?|服务器).{0,8}(?:用的|跑的|还是|端口|版本|是 ?[a-z])
    (?:要|得|需要)兼容|(?:部署|托管)在|是.{0,14}(?:自动生成|维护|负责)的|归.{1,10}(?:管|维护|负责)
""")
CORRECTED = opening(
    r"(?:hm+,? |wait,? |uh,? )?(?:no+(?= *[,.:!-]| we)|nope|wrong|actually|correction|careful)\b",
    r"that['’]?s (?:wrong|not right)|(?:revert|undo) (?:that|it)",
    "不对|不是|错了|不，|不行|退回去|改回去|撤掉",
)
# After a correction, these show that it is about more than the last reply.
GENERAL = Cue(r"""
    ^(?:we|our) (?!are (?:done|good)|were|did|just|already|need|should|will|can\b|have to)\w+
    ^(?!it |this |that |i |you )\w.* (?:only|always|never|must|has to|have to|here$)
    ^(?:我们|咱们)(?![先再要来])
    (?:只能|都[是要得走用]|得先|不让|不支持)..
    ^(?!it |this |that |i )\w.*\b(?:is|are|uses?|lives?|runs?|goes|means)\b.*\w,? not \w+
    ^(?![这那不]).+[是叫用在].+(?:不是|而非|不叫|不用|不在)
    ^(?![这那]).{2,}不是.+是
""")
CAUSE = Cue(r"""
    root cause(?! analysis| section)(?: \S+){0,7}? (?:is|was|turned out)|root cause(?: found)? ?[:-]
    (?:the|real|actual|underlying) (?:cause|culprit)(?: \S+){0,5}? (?:is|was)|(?:culprit|cause):
    (?:is|was) the (?:root cause|culprit|cause)
    turn(?:s|ed) out(?! i | fine| well| ok| there (?:was|were|is|are) (?:only|no|just))
    (?:was|were|is|are) caused by|traced (?:it|this) (?:back )?to
    (?:flakiness|failures?|errors?|leak|crash(?:es)?|slowdown|spikes?|bug) (?:came|comes?) from
    (?:根本原因|根因|真正的?原因|罪魁祸首|问题的?根源)(?:就?是|在|为|[:：]|找到)
    问题就?出在|原因[:：]
    原来是(?![这你那我X])|最后(?:发现|查到|查出)|是.{2,40}(?:导致|引起|造成)的
""")
# These name a cause only after the user has reported a fault.
DIAGNOSIS = Cue(r"""
    the (?:real |actual )?(?:bug|problem|issue|reason)(?: here)? (?:was|is that|is:)
    (?:happen(?:s|ed)|fail(?:s|ed)|crash(?:es|ed)|broke|it was|(?:was|were) \w+) because
    ^it was (?:the|a|an) (?:\S+ ){1,3}\w+ing
    ^it was (?!not|fine|working|just|me|my|ok)\w+(?: \w+)?$
    (?:is|was|are|were) (?:due to|down to|because)
    (?:which|that|this) is why|(?:which|that) explains
    是因为|是由于|问题在于|原因(?:就?是|在于)|所以才|这就是.*原因|导致
""")
FOUND = opening(
    r"(?:i |ok,? )?(?:found (?:it|the (?:bug|cause|problem|issue|leak|culprit|root cause))"
    r"|figured it out|tracked it down|confirmed|reproduced(?: it)?|that['’]?s (?:it|the bug)"
    r"|mystery solved)(?= *[.:!,—-]|$)",
    r"(?:问题|原因)?(?:找到|查到|定位到|查出来|[查搞]清楚?|复现|确认|破案)(?:原因|问题)?了"
    r"(?=[\s，,。：:！!]|$)",
)
EXPLAINS = Cue(r"""
    because|so|which|while|but|caus\w+|never|without|instead|not|\w+ing
    导致|因为|所以|没|不|超|丢|被|时
""")
FAULT = Cue(r"""
    (?:fail|crash|error|bug|brok|break|slow|hang|leak|flak|random|reset|drop|freez|duplicat|oom)\w*
    wrong|timeouts?|tim(?:es|ing) out|dies|stuck|missing|twice|double|why|nan|[45]\d\ds?|not
    blank|empty|stale|spik\w+|keeps|sometimes|intermittent\w*|off by|stopp?(?:ed|s)|disappear\w*
    失败|报错|崩|闪退|慢|卡|超时|丢|异常|不对|为什么|为啥|怎么回事|重复|泄漏|乱码|偶尔|偶发|老是
    居然|不了|不上|不到|变成|挂|白屏|没反应|不生效|差了|少了|飙|重启|两[遍次]|怎么.*了|暴涨|打满|没有?收到
""")
ASSENT = Cue(r"""
    your (?:suggestion|recommendation|plan|proposal|idea|approach|way|pick)
    what you (?:said|suggested|recommend\w*|proposed)
    (?:go(?:ing)? (?:with|for)|let us (?:do|use)) (?:that|this|it)(?: one| approach| then)*(?:$|,)
    ^(?:agreed|deal|sold|do that|approved|do it that way)(?:$|,)
    [按照用]你(?:说|的|推荐|建议)|听你的|就这么[定办做干]了?吧?(?:$|[，,])
    就[按用选]?这[个样](?:方案)?[来做定]?(?:吧|了|$)
    ^同意
""")

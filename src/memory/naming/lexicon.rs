//! Small classes of words, in lower case and with no accents. Most are English.

#[derive(Clone, Copy)]
pub struct Class(&'static str);

impl Class {
    pub fn has(self, word: &str) -> bool {
        self.0.split_whitespace().any(|member| member == word)
    }
}

/// Names that are everyday words too.
pub const ALSO_WORDS: Class = Class(
    "abbey ace alto amber angel anger april art ash august aurora autumn baker bald bar basil bay \
     bear bell berry bill bishop black blanca blanche blue bond book booth brook brooks brown \
     buck bud buddy bull burns bush butler cam camp can candy carpenter case cash chance charity \
     chase cherry chip clay cliff close cook coral cross crystal daisy dash dawn day destiny \
     diamond don dot duke dusty early echo ernst eve faith fan fern field fields fish fisher \
     flint forest fox frank free ginger gold grace grant gray green grey guy hall harmony hazel \
     heath heather herb hill holly honey hope house hunt hunter iris ivy jack jade jasmine jet \
     jewel job joy june just justice key king kit klein knight koch kurz lamb lance lane lang \
     light lily little long love luz major man mar march mark marks mat max may meadow melody \
     mercy mike miles min misty moon nan new noble norm north ocean olive page park pat patience \
     paz pearl peg penny pepper pilar piper pool poppy porter post price prince rain ran ray read \
     red reed rice rich ring river rock rocky rod rosa rose ruby rush rusty sage said sandy scout \
     sharp shell short skip sky small smart snow sol song spike spring star stone storm story \
     strong summer sun sunny swift tan tod tower trip val van viola violet wade walker wall ward \
     water waters weeks weiss wells west white will willow win winter wolf wood woods young",
);

pub const DETERMINERS: Class = Class(
    "a an the my your his her its our their each every any some no \
     der die das dem den ein eine einen le la un une el una il",
);
pub const PREPOSITIONS: Class = Class(
    "about after as at before by for from if in like near of on since than to until when with",
);
/// What stands before a person's name.
pub const ADDRESSING: Class = Class(
    "ask asked bye call called dear dr find follow forget frau goodbye greet hallo hello help herr hey \
     hi meet met morning mr mrs ms named remind tell thank thanks told visit wake warn welcome",
);
/// What follows someone who is addressed.
pub const AFTER_ADDRESSING: Class =
    Class("about and at from hello here hi how if on that to up what when where");
/// What is often said of a person.
pub const PREDICATES: Class = Class(
    "is was has had does did doesn didn isn hasn can cannot could will won would should must \
     might likes loves hates prefers needs wants takes lives works says said knows came went got \
     gave took made brought left lost broke fell ate drank saw told met felt sat ran wore slept \
     spoke bought found kept paid sent wrote drove became began caught plays drinks eats uses \
     wears visits owns speaks drives suffers enjoys dislikes avoids gets goes comes sees keeps \
     sleeps quit hurt aged ill sick deaf blind pregnant vegan vegetarian here speaking who ist hat war mag kann braucht wohnt nimmt arbeitet est aime es tiene \
     ha",
);
pub const JOINING: Class = Class("and or but so from und et");
pub const ADVERBS: Class = Class("also always never usually often sometimes still now just only");
/// They end as verbs do.
pub const NO_VERBS: Class = Class("as his its this us yes speed speeds need red bed feed proceed");
pub const PLURAL_VERBS: Class = Class("are were have need");
pub const MONTHS: Class = Class("march april may june august");
pub const BEFORE_DATES: Class = Class("in since until during next last this early late mid every");
pub const RELATIVES: Class = Class("who whose whom which because der die qui que");
pub const PRONOUNS: Class = Class("he she they him his her their er sie il elle");
/// They can stand for only one person.
pub const SINGULAR: Class = Class("he she him his her er il elle");
pub const SUBJECTS: Class = Class("i you we he she they");
pub const GREETINGS: Class = Class("hi hello hey hallo morning");
pub const FEMALE: Class = Class(
    "she her sie elle wife sister mother mum mom daughter aunt niece grandmother girlfriend mrs ms",
);
pub const MALE: Class =
    Class("he him his er il husband brother father dad son uncle nephew grandfather boyfriend mr");
pub const ABBREVIATIONS: Class = Class("mr mrs ms dr prof st");

/// What people say before their name, and whether only a name can follow it.
pub const INTRODUCTIONS: [(&str, bool); 20] = [
    ("my name is", true),
    ("name s", true),
    ("i am", false),
    ("i m", false),
    ("im", false),
    ("this is", false),
    ("call me", false),
    ("ich heisse", true),
    ("mein name ist", true),
    ("ich bin", false),
    ("hier ist", false),
    ("m appelle", true),
    ("je suis", false),
    ("me llamo", true),
    ("soy", false),
    ("mi chiamo", true),
    ("sono", false),
    ("我 叫", true),
    ("我 是", false),
    ("私 は", false),
];

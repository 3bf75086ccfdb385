import pytest

from memtool.symbols import definitions, mentions


@pytest.mark.parametrize(
    ("text", "identifiers", "files"),
    [
        ("merge_tags keeps the first spelling.", ["merge_tags"], []),
        ("调用mergeTags之前先改src/tags.ts。", ["mergeTags"], ["src/tags.ts"]),
        ("Call `slugify` or evict(), never `get`.", ["slugify", "evict"], []),
        ("Keep `line-length` and MAX_RETRIES in .env.", ["line-length", "MAX_RETRIES"], [".env"]),
        ("HTTPClient.send_all is well-known.", ["HTTPClient", "send_all"], []),
        ("We run the tests, e.g. before a release; see https://x.org/a_b.py", [], []),
        ("Always `git push origin` by 3.30.", [], []),
    ],
)
def test_what_a_text_mentions(text, identifiers, files):
    assert mentions.in_text(text) == (identifiers, files)


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a.py", "    async def merge_tags(self):"),
        ("a.py", "merge_tags = functools.partial(merge)"),
        ("a.py", "    merge_tags: bool = True"),
        ("a.rb", "  def self.merge_tags"),
        ("a.go", "func (s *Set) merge_tags(a int) {"),
        ("a.rs", "pub(crate) fn merge_tags<T>(a: T) {"),
        ("a.ts", "export const merge_tags = (a) => {"),
        ("a.ts", "  merge_tags(a: Tag[]): Tag[] {"),
        ("a.ts", "  private async merge_tags("),
        ("a.js", "  merge_tags: async (a) => {"),
        ("A.java", "  public static List<String> merge_tags(List<String> a) {"),
        ("A.java", "  private static final int merge_tags = 3;"),
        ("a.cs", "  public int merge_tags(int a) => a;"),
        ("a.c", "static char *merge_tags(char *a)"),
        ("a.cpp", "void Set::merge_tags(int a) {"),
        ("a.h", "#define merge_tags 3"),
        ("a.kt", "fun List<Tag>.size() = 1\nfun merge_tags() = 2"),
        ("a.php", "  public function merge_tags($a) {"),
        ("a.sh", "merge_tags() {"),
        ("a.sql", "CREATE TABLE IF NOT EXISTS merge_tags ("),
        ("a.yaml", "  merge_tags: true"),
        ("a.json", '    "merge_tags": true,'),
        (".env", "\ufeffmerge_tags=1\r"),
    ],
)
def test_a_definition_in_each_common_language(path, line):
    assert definitions.in_content(path, f"{line}\n".encode(), {"merge_tags"}) == ["merge_tags"]


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a.py", "from tags import merge_tags"),
        ("a.py", "    merged = merge_tags(a)"),
        ("a.py", "    return merge_tags(a)"),
        ("a.py", "    merge_tags(a)"),
        ("a.py", "        merge_tags=True,"),
        ("a.py", "# def merge_tags():"),
        ("a.py", "def merge_tags_again(): pass"),
        ("a.ts", "import type merge_tags from './a'"),
        ("a.js", "const merge_tags = require('./a')"),
        ("a.js", "  merge_tags(a, () => {"),
        ("A.java", "    merge_tags(a);"),
        ("a.go", "\tif merge_tags(a) {"),
        ("a.md", "def merge_tags():"),
        ("a.yaml", "run: merge_tags"),
    ],
)
def test_a_use_is_no_definition(path, line):
    assert definitions.in_content(path, f"{line}\n".encode(), {"merge_tags"}) == []

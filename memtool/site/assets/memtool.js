// The search. Memories reach the page only as text nodes.
"use strict";
(() => {
  const PER_PAGE = 50;
  const EXCERPT = 200;
  const UNSPACED = "\\p{Script=Han}\\p{Script=Hiragana}\\p{Script=Katakana}";
  const QUOTED = "\"([^\"]+)\"|`([^`]+)`|(?<!\\S)'([^']+)'(?![a-z])";
  const PIECES = new RegExp(`${QUOTED}|([${UNSPACED}]+)|[^\\s"\`。、${UNSPACED}]+`, "gu");
  const chinese = new Intl.Segmenter("zh", { granularity: "word" });

  const fold = (text) =>
    text
      .replace(/[，；：？！]/g, "$& ")
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[“”„«»「」『』]/g, '"')
      .replace(/[‘’]/g, "'")
      .replace(/\s+/g, " ");
  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

  function element(name, properties, ...children) {
    const made = Object.assign(document.createElement(name), properties);
    made.append(...children);
    return made;
  }

  // An English word finds longer words that start with it, and its own other forms.
  function wordPattern(word) {
    if (!/^[a-z]+$/.test(word)) return literal(word);
    const stem = word
      .replace(/(?<=.{4})(ies|ied|ing|ed|es|e|y)$|(?<=.{2}[^s])s$/, "")
      .replace(/(?<=.{2})(.)\1$/, "$1");
    const forms = `${stem}${stem.at(-1)}?(?:ies|ied|ing|ed|es|e|s|y)?`;
    return `(?<![a-z])(?:${word}[a-z]*|${forms})(?![a-z])`;
  }

  // The words and phrases of a query. Chinese is cut into words, as it has no spaces.
  function piecesOf(query) {
    return [...fold(query).matchAll(PIECES)].flatMap(([piece, double, code, single, unspaced]) => {
      const phrase = (double ?? code ?? single)?.replaceAll("`", "").trim();
      if (phrase) return [{ text: phrase, exact: true }];
      if (unspaced) return [...chinese.segment(unspaced)].map(({ segment }) => ({ text: segment }));
      if (/^[,.;:?!]$/.test(piece)) return [];
      return [{ text: piece.replace(/^[([{<'*]+|(?:'s)?[)\]}>'*,.;:?!]*$/g, "") || piece }];
    });
  }

  // What to look for. The words that only make a query a sentence are left out.
  function read(query, { functionWords, particles }) {
    const isFiller = ({ text, exact }) =>
      !exact &&
      (functionWords.includes(text.replace(/(?:n't|'[a-z]+)$/, "")) ||
        [...text].every((character) => particles.includes(character)));
    const pieces = piecesOf(query);
    const meant = pieces.every(isFiller) ? pieces : pieces.filter((piece) => !isFiller(piece));
    return {
      terms: meant.map(({ text, exact }) => {
        const source = exact ? literal(text) : wordPattern(text);
        return { source, exact, pattern: new RegExp(source, "u") };
      }),
      isSentence: meant.length < pieces.length || /\?\s*$/.test(fold(query)),
      whole: fold(query).trim(),
    };
  }

  // The memories with every term or, if there are none, the closest. Live ones come first.
  function find(entries, { terms, isSentence, whole }) {
    const holds = (entry, { pattern, source }) =>
      pattern.test(entry.all) || (source.includes("/") && pattern.test(entry.path));
    const all = entries.map((entry) => ({ entry, found: terms.filter((t) => holds(entry, t)) }));
    for (const term of terms) {
      const holders = all.filter((hit) => hit.found.includes(term)).length;
      term.rarity = Math.log(1 + entries.length / (holders || 1));
    }
    let hits = all.filter(({ found }) => found.length > (isSentence ? 0 : terms.length / 2));
    hits = hits.filter(({ found }) => terms.every((term) => !term.exact || found.includes(term)));
    for (const hit of hits) {
      const { head, prose } = hit.entry;
      const weight = ({ pattern, rarity }) => rarity * (2 + 2 * pattern.test(prose) + pattern.test(head));
      hit.score = hit.found.reduce((sum, term) => sum + weight(term), 3 * prose.includes(whole));
    }
    const complete = hits.filter((hit) => hit.found.length === terms.length);
    const best = hits.reduce((most, hit) => Math.max(most, hit.score), 0);
    const kept = complete.length ? complete : hits.filter((hit) => hit.score > best / 2);
    kept.sort((a, b) => !b.entry.retired - !a.entry.retired || b.score - a.score);
    return { found: kept.map((hit) => hit.entry), complete: complete.length > 0 };
  }

  function row(entry, terms) {
    const any = new RegExp(`(${terms.map((term) => term.source).join("|")})`, "iu");
    const marked = (text) => text.split(any).map((s, n) => (n % 2 ? element("mark", {}, s) : s));
    const { text } = entry;
    const position = text.search(any);
    const start = position > EXCERPT - 40 ? position - 40 : 0;
    const excerpt = [start ? "…" : "", text.slice(start, start + EXCERPT)];
    if (text.length > start + EXCERPT) excerpt.push("…");
    const facts = [entry.date, entry.project].map((fact) => element("span", {}, fact));
    facts.push(element("span", {}, ...marked(entry.tags)));
    const unexplained = terms.filter((term) => !term.pattern.test(entry.shown));
    const matched = entry.facts.filter((fact) => unexplained.some((t) => t.pattern.test(fold(fact))));
    facts.push(...matched.slice(0, 2).map((fact) => element("span", {}, ...marked(fact))));
    if (entry.retired) facts.push(element("span", { className: "mt-badge" }, entry.retired));
    return element(
      "li",
      { className: `mt-row ${entry.retired ? "mt-archived" : "mt-current"}` },
      element("a", { className: "mt-title", href: entry.url }, ...marked(entry.title)),
      element("p", {}, ...marked(excerpt.join(""))),
      element("div", { className: "mt-meta" }, ...facts),
    );
  }

  // A name such as nextPeriodEnd is also found by PeriodEnd and by End.
  function laterHumps(text) {
    return [...text.matchAll(/(?<=[a-z])(?=([A-Z]\w{1,60}))/g)].map((match) => match[1]);
  }

  function startSearch(input, index) {
    const [count, results, more] = ["count", "results", "more"].map((name) =>
      document.getElementById(`mt-${name}`),
    );
    for (const entry of index.entries) {
      const humps = laterHumps(`${entry.title} ${entry.text}`);
      entry.shown = fold(`${entry.title} ${entry.text} ${entry.tags} ${entry.project} ${humps}`);
      entry.head = fold(`${entry.title} ${entry.tags} ${entry.cues}`);
      entry.prose = `${entry.shown} ${fold(entry.cues)}`;
      entry.all = `${entry.shown} ${fold(entry.facts.join(" "))}`.replaceAll("`", "");
      entry.path = fold(entry.path);
    }
    input.oninput = () => {
      const query = read(input.value.slice(0, 500), index);
      const { terms } = query;
      const { found, complete } = find(index.entries, query);
      const said = count.dataset[complete ? "some" : found.length ? "close" : "none"];
      count.textContent = terms.length ? said.replace("{}", found.length) : "";
      more.onclick = () => {
        results.append(...found.splice(0, PER_PAGE).map((entry) => row(entry, terms)));
        more.hidden = !found.length;
      };
      results.replaceChildren();
      more.onclick();
      history.replaceState(null, "", `?${new URLSearchParams({ q: input.value })}`);
    };
    input.oninput();
  }

  // On other pages, a box in the theme's header leads to the search page.
  function addSearchBox() {
    const label = document.querySelector('nav a[href$="search.html"]')?.textContent.trim();
    const box = element("input", { type: "search", name: "q", placeholder: label, ariaLabel: label });
    const form = element("form", { className: "mt-find", action: "search.html" }, box);
    document.querySelector("header nav")?.append(form);
    return box;
  }

  const input = document.getElementById("mt-query");
  if (input) {
    input.value ||= new URLSearchParams(location.search).get("q") ?? "";
    const onload = () => startSearch(input, window.memtoolIndex);
    document.head.append(element("script", { src: "search/search_index.js", onload }));
  }
  const box = input ?? addSearchBox();
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input[type=search], textarea")) return;
    event.preventDefault();
    box.focus();
    box.select();
  });
})();

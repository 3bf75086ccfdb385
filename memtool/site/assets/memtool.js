// Search, and reloading under `memtool site serve`. Memories reach the page only as text nodes.
"use strict";
(() => {
  const PER_PAGE = 50;
  const EXCERPT = 200;
  const UNSPACED = "\\p{Script=Han}\\p{Script=Hiragana}\\p{Script=Katakana}";
  const PIECES = new RegExp(`"([^"]+)"|([${UNSPACED}]+)|[^\\s"，。、；：？！${UNSPACED}]+`, "gu");
  const chinese = new Intl.Segmenter("zh", { granularity: "word" });

  const fold = (text) => text.normalize("NFKC").toLowerCase();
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

  // What a memory must hold. Chinese is cut into words, so a whole question works as a query.
  function termsOf(query) {
    return [...fold(query).matchAll(PIECES)].flatMap(([piece, phrase, unspaced]) => {
      if (phrase) return [literal(phrase)];
      if (!unspaced) return [wordPattern(piece.replace(/(?<=.)[,.;:?!]+$/, ""))];
      return [...chinese.segment(unspaced)].map(({ segment }) => segment);
    });
  }

  // Memories with every term or, if there are none, with most of them. Live ones come first.
  function find(entries, query, terms) {
    const patterns = terms.map((term) => new RegExp(term, "u"));
    const whole = fold(query).trim();
    const hits = entries.map((entry) => {
      const found = patterns.filter((pattern) => pattern.test(entry.all));
      const prominent = found.filter((pattern) => pattern.test(entry.head)).length;
      const score = 4 * found.length + prominent + 3 * entry.all.includes(whole);
      return { entry, found: found.length, score };
    });
    const complete = hits.filter((hit) => hit.found === terms.length);
    return (complete.length ? complete : hits.filter((hit) => hit.found > terms.length / 2))
      .sort((a, b) => !b.entry.retired - !a.entry.retired || b.score - a.score)
      .map((hit) => hit.entry);
  }

  function row(entry, terms) {
    const any = new RegExp(`(${terms.join("|")})`, "iu");
    const marked = (text) => text.split(any).map((s, n) => (n % 2 ? element("mark", {}, s) : s));
    const { text } = entry;
    const position = text.search(any);
    const start = position > EXCERPT - 40 ? position - 40 : 0;
    const excerpt = [start ? "…" : "", text.slice(start, start + EXCERPT)];
    if (text.length > start + EXCERPT) excerpt.push("…");
    const facts = [entry.date, entry.project].map((fact) => element("span", {}, fact));
    facts.push(element("span", {}, ...marked(entry.tags)));
    if (entry.retired) facts.push(element("span", { className: "mt-badge" }, entry.retired));
    return element(
      "li",
      { className: `mt-row ${entry.retired ? "mt-archived" : "mt-current"}` },
      element("a", { className: "mt-title", href: entry.url }, ...marked(entry.title)),
      element("p", {}, ...marked(excerpt.join(""))),
      element("div", { className: "mt-meta" }, ...facts),
    );
  }

  function startSearch(input, entries) {
    const [count, results, more] = ["count", "results", "more"].map((name) =>
      document.getElementById(`mt-${name}`),
    );
    for (const entry of entries) {
      entry.head = fold(`${entry.title} ${entry.tags}`);
      const rest = `${entry.text} ${entry.reason} ${entry.project} ${entry.url.slice(0, 8)}`;
      const humps = `${entry.title} ${entry.text}`.match(/(?<=[a-z])[A-Z][a-z]+/g) ?? [];
      entry.all = `${entry.head} ${fold(`${rest} ${humps}`)}`;
    }
    input.oninput = () => {
      const terms = termsOf(input.value.slice(0, 200));
      const found = terms.length ? find(entries, input.value, terms) : [];
      const said = found.length ? count.dataset.some : count.dataset.none;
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
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target.matches("input[type=search], textarea")) return;
      event.preventDefault();
      box.focus();
    });
  }

  function followCommits() {
    const timings = performance.getEntriesByType("navigation")[0]?.serverTiming ?? [];
    const shown = timings.find((timing) => timing.name === "memtool")?.description;
    async function check() {
      const reply = document.hidden ? null : await fetch(".version");
      if (reply?.ok && (await reply.text()) !== shown) location.reload();
      else later();
    }
    const later = () => setTimeout(() => check().catch(() => {}), 2000); // ends with the server
    if (shown) later();
  }

  const input = document.getElementById("mt-query");
  if (input) {
    input.value ||= new URLSearchParams(location.search).get("q") ?? "";
    const onload = () => startSearch(input, window.memtoolIndex);
    document.head.append(element("script", { src: "search/search_index.js", onload }));
  } else addSearchBox();
  followCommits();
})();

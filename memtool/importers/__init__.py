"""`memtool import`: turn the rules, decision records and notes of other tools into memories.

`commands.import_path` runs these steps. The example is a repository with a `web/CLAUDE.md`.

1. Find the files. `location.py` finds the repository's root, `walk.py` lists the files under the
   path, and `kinds.py` tells from its name that `web/CLAUDE.md` holds rules. `survey.py` puts
   these together and picks the files to read. `owner.py` says which project they belong to.

2. Read each file into *entries* (`entry.py`), one for each future memory. `reader.py` has
   `loading.py` open the file as a `SourceFile` (`source.py`), which is a header and a Markdown body
   with its secrets masked. It then calls the reader for the file's kind:

       rules.py     Rule files. `splitter.py` cuts `web/CLAUDE.md` into one entry for each section.
       records.py   Decision records, one entry each.
       notes.py     Notes, mostly one entry each.

   For a team's store, `private.py` then drops what is the user's own.

3. Merge the entries into the store (`merge.py`). `stored.py` reads what the store has, `keys.py`
   hashes each entry, and `matching.py` pairs it with the memory that an earlier import made of it.
   A paired rule updates that memory, unless the user has changed the same thing. Any other rule
   becomes a new memory, unless `ids.py` shows that the user erased it with `forget`.

4. Commit once, and return the `Report` (`report.py`), in which every step has listed what it left
   out and why.

5. Follow the files. `live.py` records which memories this checkout's files hold, and repeats these
   steps in the background whenever one of them changes. `branches.py` remembers what each branch
   held, so that an edit on one takes nothing away from another.

An export, or another store's folder, holds memories already. `exports.py` reads those in step 2
and adds them unchanged in step 3.
"""

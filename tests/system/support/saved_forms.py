"""A record of our own, in the forms in which people have one."""

import gzip
import html
import json
import re
import subprocess

from samples import run_digest

NBSP = "\u00a0"


def pretty(value):
    return json.dumps(value, indent=2, ensure_ascii=False)


def page_text(published, notice=""):
    return (
        f"Run 0001 · KernelIndex\n\n{notice}\nPRIMARY MEASUREMENT\n\n10.0µs mean\n\n"
        f"comparison keysha256:{'1' * 16}…\n\n{run_digest(published)[:30]}…\n\n"
        f"Canonical manifest\n\nShow manifest\n\n{pretty(published['runs'][0])}\n\nPublished\n"
    )


def page_html(published, highlighted=False):
    """As React streams it: the content hidden at first, and repeated in a script for the client."""
    text = pretty(published["runs"][0])
    shown = html.escape(text)
    if highlighted:
        shown = re.sub(r"&quot;\w+&quot;", r'<span style="color:#7EE787">\g<0></span>', shown)
        shown = "\n".join(f'<span class="line">{line}</span>' for line in shown.split("\n"))
        shown = "<code>" + shown.replace("  ", "&nbsp;&nbsp;") + "</code>"
    payload = json.dumps([1, f"\nCanonical manifest\n{text}"]).replace("<", "\\u003c")
    return (
        '<!DOCTYPE html><html lang="en"><head><meta charSet="utf-8"/><title>Run 0001</title>'
        "<style>pre{margin:0}</style><script>if(a<b){c='</div>'}</script></head><body>"
        '<!--$?--><template id="B:0"></template><!--/$--><div hidden id="S:0"><main>'
        "<div>Primary measurement</div><dl><dt>comparison key</dt>"
        f"<dd>sha256:{'1' * 16}…</dd></dl><div><span>{run_digest(published)[:30]}<!-- -->&hellip;"
        '</span><button>Copy</button></div><section id="manifest"><h2>Canonical manifest</h2>'
        "<details><summary><span>Show manifest</span><span>Hide manifest</span></summary>"
        f"<pre>{shown}</pre></details></section></main></div>"
        f"<script>self.__next_f.push({payload})</script></body></html>"
    )


def dossier(published):
    run = {"id": "run-1", "digest": run_digest(published)}
    return {"illustrative": False, "run": run, "manifest": published["runs"][0]}


def export_row(published, **columns):
    row = {"runDigest": run_digest(published), "manifest": published["runs"][0], **columns}
    return json.dumps({"table": "benchmark_runs", "row": row}) + "\n"


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def saved(text):
    """The bytes that each way of saving makes of a text."""
    data = text.encode()
    windows = text.replace("\n", "\r\n")
    indented = re.sub(r"(?m)^ +", lambda spaces: NBSP * len(spaces[0]), text)
    return {
        "plain": data,
        "bom": text.encode("utf-8-sig"),
        "crlf": windows.encode(),
        "cr": text.replace("\n", "\r").encode(),
        "little": ("\ufeff" + windows).encode("utf-16-le"),
        "big": ("\ufeff" + text).encode("utf-16-be"),
        "pasted": indented.encode(),
        "gzip": gzip.compress(data),
        "gzip-members": b"".join(map(gzip.compress, (data[:1], b"", data[1:]))),
        "gzip-little": gzip.compress(windows.encode("utf-16")),
        "zstd-frames": zstd(data[:99]) + zstd(data[99:]),
    }

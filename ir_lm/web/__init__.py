"""The search server and its page.

A request passes through these modules in turn:

1. `connection` limits the bytes and the time that its client may take.
2. `access_log` notes it, and `guard` refuses it if it has the wrong host, method or origin.
3. `app` finds its route, and turns any error into a refusal.
4. `requests` reads its parameters, `rankings` its ranking and `keys` its keys, each within limits.
5. `live` gives the index at its latest commit, and a thread if the work is slow.
6. `answers` does the work, and `responses` encodes the result.

`server` starts the processes, and `warm_up` loads their kernels before clients need them.
The page is in `static/`, where `page.js` lists its modules.
"""

"""The views' counts, which are carried forward or read from indexes, against plain recounts."""

import psycopg

RECOUNTS = {
    """SELECT name, records, at_target, disputed, blocked, reopened, pending
         FROM reprise.campaigns""": """
        SELECT c.name, count(*), count(*) FILTER (WHERE evidence_level IN (target, 'replicated')),
               count(*) FILTER (WHERE disputed), count(*) FILTER (WHERE outcome = 'blocked'),
               count(*) FILTER (WHERE outcome = 'reopened'),
               count(*) FILTER (WHERE outcome IS NULL AND c.state <> 'cancelled')
          FROM reprise_data.campaign c JOIN reprise_data.campaign_record ON campaign_id = c.id
          JOIN reprise.records USING (run_digest) GROUP BY 1""",
    """SELECT name, jobs_queued, jobs_leased, jobs_done, jobs_abandoned, jobs_cancelled
         FROM reprise.campaigns""": """
        SELECT name, count(*) FILTER (WHERE j.state = 'queued'),
               count(*) FILTER (WHERE j.state = 'leased'), count(*) FILTER (WHERE j.state = 'done'),
               count(*) FILTER (WHERE j.state = 'abandoned'),
               count(*) FILTER (WHERE j.state = 'cancelled')
          FROM reprise_data.campaign LEFT JOIN reprise.jobs j ON campaign = name GROUP BY 1""",
    "SELECT reported, reproducible, verified, replicated, disputed FROM reprise.levels": """
        SELECT count(*) FILTER (WHERE evidence_level = 'reported'),
               count(*) FILTER (WHERE evidence_level = 'reproducible'),
               count(*) FILTER (WHERE evidence_level = 'verified'),
               count(*) FILTER (WHERE evidence_level = 'replicated'),
               count(*) FILTER (WHERE disputed) FROM reprise.records""",
}


def miscounts(site):
    """The rows that only one of the two has, in one snapshot."""
    with psycopg.connect(site.url, options="-c jit=off") as connection:
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        return [
            row
            for shown, recount in RECOUNTS.items()
            for row in set(connection.execute(shown)) ^ set(connection.execute(recount))
        ]

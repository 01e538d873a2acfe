-- What `enqueue` assumed of a campaign's jobs, as coordinator/campaign/assumed.c writes it.
CREATE TABLE campaign_assumption (
    campaign_id bigint PRIMARY KEY REFERENCES campaign,
    sums jsonb NOT NULL
);

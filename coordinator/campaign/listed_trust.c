#include "coordinator/campaign/listed_trust.h"

const struct field listed_doubt_fields[] =
    TABLE_OF(FIELD(listed_doubt, id), FIELD(listed_doubt, kind, .names = doubt_kind_names),
             FIELD(listed_doubt, subject), FIELD(listed_doubt, title), FIELD(listed_doubt, reason),
             FIELD(listed_doubt, reruns), FIELD(listed_doubt, raised_at),
             FIELD(listed_doubt, lifted), FIELD(listed_doubt, lifted_by),
             FIELD(listed_doubt, lifted_at), FIELD(listed_doubt, lift_reason));

const struct field listed_device_fields[] =
    TABLE_OF(FIELD(listed_device, device_hash), FIELD(listed_device, device_name),
             FIELD(listed_device, worker), FIELD(listed_device, slot),
             FIELD(listed_device, trust, .names = trust_names), FIELD(listed_device, doubt_id),
             FIELD(listed_device, bias), FIELD(listed_device, compared));

"""Every route, and who may use it. A route that is not here fails the tests."""

from harweb.accounts.models import Role

# Each letter is a role. Lower case may only read.
LETTERS = {
    "C": Role.CAREGIVER,
    "M": Role.MANAGER,
    "T": Role.TECHNICIAN,
    "I": Role.INTEGRATION,
    "A": Role.ADMINISTRATOR,
    "S": Role.STATION,
}
WATCH, CARE, MANAGE, STAFF = "CMIA", "CMA", "MA", "CMTIA"
FIX, FIX_OR_READ = "MTA", "cMTiA"
DEVICES = ("listener", "circuit", "gateway", "sensor")

# They hold nothing of any ward, or have a key of their own.
PUBLIC = {
    "healthz",
    "metrics",
    "login",
    "logout",
    "pair",
    "reset_password",
    "set_password",
    "oidc_authentication_init",
    "oidc_authentication_callback",
    "api:schema",
    "api:docs",
    "api:ingest",
    "api:edge",
    "api:edge_bundle",
    "api:power",
}


def api(things, parts, who):
    return {f"api:{thing}-{part}": who for thing in things for part in parts.split()}


ROUTES = {
    "home": "CMTIAS",
    "board": "CMIAS",
    "new_ward": "A",
    "start": MANAGE,
    "demo_cue": CARE,
    # Residents and alerts
    "residents": WATCH,
    "admit": MANAGE,
    "alerts": WATCH,
    "alert": WATCH,
    "handover": WATCH,
    "resident": "CMiA",
    "timeline": WATCH,
    "days": WATCH,
    "missed_fall": CARE,
    "care_plan": CARE,
    "with_them": CARE,
    "away": CARE,
    "resume": CARE,
    "stay": "CMiA",
    "move": MANAGE,
    "discharge": MANAGE,
    "take_back": CARE,
    "api:resident-list": "cMiA",
    "api:resident-detail": "cMiA",
    "api:episode-list": WATCH,
    "api:episode-detail": WATCH,
    "api:alert-list": WATCH,
    "api:alert-detail": WATCH,
    "api:alert-claim": WATCH,
    "api:alert-resolve": WATCH,
    # Records and accounts
    "agreement": "CMiA",
    "change_password": "CMTIAS",
    **dict.fromkeys(["audit", "staff", "invite", "grant", "change_member"], MANAGE),
    **dict.fromkeys(["tokens", "revoke_token"], MANAGE),
    **dict.fromkeys(["rename", "export_resident", "erase_resident", "pack", "reports"], MANAGE),
    **dict.fromkeys(["import_list", "webhooks", "add_webhook"], MANAGE),
    **dict.fromkeys(["test_webhook", "remove_webhook"], MANAGE),
    "retention": "mA",
    "api:retention": "mA",
    **dict.fromkeys(["api:events", "api:fhir_metadata", "api:fhir_search", "api:fhir_read"], WATCH),
    **api(["day", "assignment", "pause", "correction", "agreement"], "list detail", WATCH),
    **api(["resident"], "move discharge report export erase find-states", MANAGE),
    **api(["resident"], "assign plan rehearse pause resume missed-fall correct agreement", CARE),
    "api:resident-timeline": WATCH,
    "api:alert-incident": WATCH,
    "api:assignment-end": CARE,
    "api:ward-list": "cmtiA",
    "api:ward-detail": STAFF,
    **api(["ward"], "report schedule train import-list", MANAGE),
    "api:ward-board": "CMIAS",
    "api:ward-handover": WATCH,
    "api:room-teach": CARE,
    **api(["auditentry", "membership", "token", "contact", "delivery"], "list detail", MANAGE),
    **api(["station", "webhook", "webhookdelivery"], "list detail", MANAGE),
    **api(["deployment", "trainingrun", "recording"], "list detail", MANAGE),
    **api(["membership"], "invite link account", MANAGE),
    **api(["contact", "webhook"], "test", MANAGE),
    **api(["modelversion"], "upload promote shadow bundle compare states", MANAGE),
    "api:deployment-end": MANAGE,
    # Escalation
    "reach": MANAGE,
    "heartbeat": "A",
    "add_contact": MANAGE,
    "test_contact": MANAGE,
    "remove_contact": MANAGE,
    "add_station": MANAGE,
    "remove_station": MANAGE,
    # Models
    "models": MANAGE,
    "train_now": MANAGE,
    "train_method": MANAGE,
    "schedule": MANAGE,
    "upload_model": MANAGE,
    "recordings": MANAGE,
    "remove_recording": MANAGE,
    "model": MANAGE,
    "compare_models": MANAGE,
    "download_model": MANAGE,
    "roll_back": MANAGE,
    "teach_room": CARE,
    "teach": CARE,
    "find_states": MANAGE,
    "name_states": MANAGE,
    "clips": STAFF,
    "api:modelversion-list": MANAGE,
    "api:modelversion-detail": MANAGE,
    # Devices
    "devices": STAFF,
    "api:room-list": FIX_OR_READ,
    "api:room-detail": STAFF,
    **dict.fromkeys(DEVICES, STAFF),
    **{f"{verb}_{name}": FIX for verb in ("add", "edit", "maintain") for name in DEVICES},
    **dict.fromkeys(["rotate_key", "swap_gateway", "swap_sensor", "retire_sensor"], FIX),
    **dict.fromkeys(["end_maintenance", "start_drill"], FIX),
    "fault": FIX_OR_READ,
    "drill": FIX_OR_READ,
    **{f"api:{name}-{part}": FIX_OR_READ for name in DEVICES for part in ("list", "detail")},
    **{f"api:{name}-maintenance": FIX for name in DEVICES},
    **{f"api:{name}-readings": STAFF for name in (*DEVICES, "fault")},
    **{
        f"api:{name}-{part}": STAFF
        for name in ("fault", "logentry", "maintenance")
        for part in ("list", "detail")
    },
    **{f"api:fault-{verb}": FIX for verb in ("assign", "note", "close")},
    "api:gateway-key": FIX,
    "api:gateway-swap": FIX,
    "api:sensor-swap": FIX,
    "api:sensor-retire": FIX,
    "api:maintenance-end": FIX,
    "api:commissioning-list": FIX_OR_READ,
    "api:commissioning-detail": STAFF,
    "api:commissioning-check": FIX,
    "api:commissioning-end": FIX,
}

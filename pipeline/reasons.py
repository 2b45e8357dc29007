"""The words for why a device or a circuit is as it is. Stored codes must stay listed."""

from pipeline.phrases import Catalogue
from pipeline.phrases import gettext_noop as _

_POWER = {
    "normal": _("Normal"),
    "no_usable_readings": _("No usable readings"),
    "short_circuit": _(
        "Short circuit: %(amps).0f A on a %(rated)g A circuit, and the voltage collapsed"
    ),
    "interruption": _("Supply interruption: %(percent).0f%% of nominal voltage"),
    "dropout": _("Momentary interruption: %(percent).0f%% of nominal voltage"),
    "overcurrent": _("Overcurrent: %(amps).1f A on a %(rated)g A circuit"),
    "undervoltage": _("Sustained undervoltage: %(percent).0f%% of nominal voltage"),
    "overvoltage": _("Sustained overvoltage: %(percent).0f%% of nominal voltage"),
    "sag": _("Voltage sag: under %(percent).0f%% of nominal"),
    "swell": _("Voltage swell: over %(percent).0f%% of nominal"),
    "no_load": _("Powered, but drawing nothing"),
    "plug_off": _("The plug is switched off"),
    "plug_tripped": _("The plug switched itself off on overload"),
    "plug_disagrees": _(
        "The plug gives figures that disagree with each other, so its meter is at fault"
    ),
    "plug_offline": _("The plug has gone offline"),
    "meter_silent": _("Its meter is silent"),
    "all_silent": _("Its meter and all its gateways fell silent together: power or network is out"),
    "power_back": _("The power is back, and its devices are starting"),
}
_LINKS = {
    "no_process": _("No process is running this listener"),
    "listener_back": _("The listener is back, and its devices are starting"),
    "no_heartbeat": _("Not even a heartbeat for a minute"),
    "gateway_unheard": _("Not heard yet; check its address and key"),
    "shared": _("%(count)d of its sensors show this"),
    "unreachable": _("Its bridge says that it is offline"),
    "silent_minutes": _("No reading for %(minutes)d min"),
    "silent_hours": _("No reading for %(hours)d h"),
    "sensor_unheard": _("Not heard yet; check its serial"),
    "swap_unheard": _("It has been swapped, but the new sensor has not been heard yet"),
    "low_battery": _("Its battery is down to %(percent).0f%%"),
    "says_battery_low": _("It says that its battery is low"),
    "weak_link": _("Its link quality is %(quality)d of 255. Put a mains device near it"),
    "weak_antenna": _("No read above %(dbm)d dBm for %(minutes)d min"),
}
_DATA = {
    "refused": _("Its data is refused"),
    "out_of_range": _("It reads %(size_g).1f g, where gravity gives 1 g"),
    "frozen": _("Exactly the same reading for %(minutes).0f min"),
    "seems_wrist": _(
        "It turns like a wrist, so its postures and exits cannot be trusted. "
        "Check where it is worn, and put that or its placement right"
    ),
    "seems_waist": _(
        "It stays steady like a trunk, and not like a wrist. "
        "Check where it is worn, and put that or its placement right"
    ),
    "always_up": _("It has shown someone up for a whole hour"),
    "unchanging": _("It has said just the same for %(hours)d h. Check that it sees them move"),
    "chatters": _("It goes on and off too often to be believed"),
    "stays_on": _("It stays on, so it may be stuck"),
    "stays_off": _("It sees nobody, though another sensor sees movement there"),
    "clock_fast": _("Its clock is %(seconds).0f s fast"),
    "clock_slow": _("Its clock is %(seconds).0f s slow"),
    "clock_back": _("Its clock has gone back by %(seconds).0f s"),
    "clock_repeats": _("Its clock has gone back, so that new readings are dated like old ones"),
    "often_silent": _("It fell silent %(times)d times within %(minutes)d min"),
    "often_lost": _("It lost sight of the person %(times)d times within %(minutes)d min"),
    "often_sat_up": _("It reported sitting up %(times)d times within %(minutes)d min"),
    "often_bed_exit": _("It reported a bed exit %(times)d times within %(minutes)d min"),
    "often_chair_exit": _("It reported a chair exit %(times)d times within %(minutes)d min"),
}
_DRILLS = {
    "drill_heard": _("Heard in %(seconds)d of 10 seconds"),
    "drill_strength": _("Its signal was %(dbm)d dBm"),
    "drill_saw": _("It saw someone for %(seconds)d s"),
    "drill_noticed": _("Noticed by %(names)s"),
    "drill_unnoticed": _("No sensor went on. Let a motion sensor clear, and move again"),
    "drill_no_fall": _("It saw no fall in the last minute"),
    "drill_fall": _("It saw the fall, and now counts as cover for falls here"),
}
REASONS: Catalogue = _POWER | _LINKS | _DATA | _DRILLS

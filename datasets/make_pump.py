"""Print pump.csv, a made-up log of a pump's sensors and its flow."""

import datetime
import math
import random

ROWS = 720
FAILED_SENSOR_EVERY = 97


def main() -> None:
    draw = random.Random(1)
    print("date,speed_rpm,inlet_kPa,outlet_kPa,temperature_C,flow_l_min")
    for row in range(ROWS):
        day = datetime.date(2026, 1, 5) + datetime.timedelta(days=row // 4)
        speed, inlet, head = draw.uniform(1100, 1800), draw.uniform(90, 130), draw.uniform(60, 240)
        temperature = 14 + 10 * math.sin(math.pi * row / ROWS) + draw.gauss(0, 2)
        flow = 0.08 * speed * math.sqrt(1 - head / 400) * (1 + 0.004 * (temperature - 20))
        shown = "" if row % FAILED_SENSOR_EVERY == 3 else f"{temperature:.1f}"
        measured = flow + draw.gauss(0, 0.5)
        print(f"{day},{speed:.0f},{inlet:.1f},{inlet + head:.1f},{shown},{measured:.2f}")


if __name__ == "__main__":
    main()

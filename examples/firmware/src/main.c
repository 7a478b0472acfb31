/* A power supply's fan on an ATmega328P: temperature on ADC0, load current on ADC1, PWM on PD6, a fault LED on PB5. */
#include <avr/io.h>
#include <util/delay.h>

#include "cooler.h"

static int16_t read_adc(uint8_t channel)
{
    ADMUX = (uint8_t)(_BV(REFS0) | channel);
    ADCSRA |= _BV(ADSC);
    loop_until_bit_is_clear(ADCSRA, ADSC);
    return (int16_t)ADC;
}

int main(void)
{
    ADCSRA = _BV(ADEN) | _BV(ADPS2) | _BV(ADPS1) | _BV(ADPS0);
    TCCR0A = _BV(COM0A1) | _BV(WGM00);
    TCCR0B = _BV(CS00);
    DDRD = _BV(PD6);
    DDRB = _BV(PB5);

    for (;;) {
        const cooler_in_t in = {.temperature = read_adc(0), .load = read_adc(1)};
        cooler_out_t out;
        const uint8_t flags = cooler_eval(&in, &out);
        OCR0A = (uint8_t)out.duty;
        PORTB = (flags & COOLER_FAULT) ? _BV(PB5) : 0;
        _delay_ms(100);
    }
}

<?php

declare(strict_types=1);

namespace Emberpod;

use Emberpod\Internal\Call;
use Emberpod\Internal\Transport;
use Emberpod\Internal\Wire;
use Emberpod\Model\Screen;
use Emberpod\Model\Screenshot;

/** A sandbox's desktop, which starts at its first use. Coordinates are pixels from its top left. */
final readonly class Computer
{
    /** @internal */
    public function __construct(private Transport $transport, private string $path)
    {
    }

    /**
     * @param ?array{x?: int, y?: int, width: int, height: int} $region
     * @param ?float $scale Shrinks the picture, and is at most 1.
     * @param 'png'|'jpeg'|'webp'|null $format The last two have a $quality, from 1 to 100.
     */
    public function screenshot(
        ?array $region = null,
        ?float $scale = null,
        ?string $format = null,
        ?int $quality = null,
    ): Screenshot {
        $fields = ['region' => $region, 'scale' => $scale, 'format' => $format, 'quality' => $quality];

        return Screenshot::fromArray($this->transport->fetch(Call::json("$this->path/screenshot", $fields)));
    }

    /** The screen's size, and where the pointer is. */
    public function screen(): Screen
    {
        return Screen::fromArray($this->transport->fetch(new Call('GET', "$this->path/screen")));
    }

    /**
     * @param 'move'|'click'|'double_click'|'triple_click'|'drag'|'down'|'up'|'scroll' $action
     * @param ?int $x Where the pointer goes first. A drag ends at $toX and $toY.
     * @param 'left'|'middle'|'right'|null $button
     * @param 'up'|'down'|'left'|'right'|null $direction Of a scroll, which goes $amount notches.
     * @param ?string $modifiers Keys to hold meanwhile, such as "ctrl+shift".
     */
    public function mouse(
        string $action,
        ?int $x = null,
        ?int $y = null,
        ?int $toX = null,
        ?int $toY = null,
        ?string $button = null,
        ?string $direction = null,
        ?int $amount = null,
        ?string $modifiers = null,
    ): void {
        $this->transport->fetch(Call::json("$this->path/mouse", [
            'action' => $action,
            'x' => $x,
            'y' => $y,
            'to_x' => $toX,
            'to_y' => $toY,
            'button' => $button,
            'direction' => $direction,
            'amount' => $amount,
            'modifiers' => $modifiers,
        ]));
    }

    /**
     * @param 'type'|'key'|'down'|'up' $action The first takes $text, and the others take $keys.
     * @param ?float $delay A pause after each character.
     */
    public function keyboard(string $action, ?string $text = null, ?string $keys = null, ?float $delay = null): void
    {
        $fields = ['action' => $action, 'text' => $text, 'keys' => $keys, 'delay_ms' => Wire::milliseconds($delay)];
        $this->transport->fetch(Call::json("$this->path/keyboard", $fields));
    }

    /** @param 'left'|'middle'|'right'|null $button */
    public function click(int $x, int $y, ?string $button = null): void
    {
        $this->mouse('click', $x, $y, button: $button);
    }

    /** Types any Unicode text. */
    public function type(string $text, ?float $delay = null): void
    {
        $this->keyboard('type', $text, delay: $delay);
    }

    /** @param string $keys A key such as "Enter", or a chord such as "ctrl+c". */
    public function press(string $keys): void
    {
        $this->keyboard('key', keys: $keys);
    }
}

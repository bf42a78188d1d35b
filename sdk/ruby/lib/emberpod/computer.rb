# frozen_string_literal: true

module Emberpod
  # A sandbox's desktop, which starts at its first use. Coordinates are pixels from its top left.
  class Computer < Resource
    # @param region [Hash] +x+, +y+, +width+ and +height+
    # @param scale [Numeric] shrinks the picture, and is at most 1
    # @param format [String, Symbol] :png, or :jpeg or :webp, which have a +quality+ from 1 to 100
    # @return [Screenshot]
    def screenshot(region: nil, scale: nil, format: nil, quality: nil)
      Screenshot.new(post('/screenshot', region:, scale:, format:, quality:))
    end

    # @return [Screen]
    def screen = Screen.new(fetch(:get, '/screen'))

    # @param action [String, Symbol] :move, :click, :double_click, :triple_click, :drag, :down, :up or :scroll
    # @param at [Array(Integer, Integer)] where the pointer goes first; +to+ is where a drag ends
    # @param direction [String, Symbol] of a scroll, which goes +amount+ notches
    # @param modifiers [String] keys to hold meanwhile, such as "ctrl+shift"
    # @return [void]
    def mouse(action, at: nil, to: nil, button: nil, direction: nil, amount: nil, modifiers: nil)
      x, y = at
      to_x, to_y = to
      post('/mouse', action:, x:, y:, to_x:, to_y:, button:, direction:, amount:, modifiers:)
      nil
    end

    # @param action [String, Symbol] :type, which takes +text+, or :key, :down or :up, which take +keys+
    # @param delay [Numeric] a pause after each character
    # @return [void]
    def keyboard(action, text: nil, keys: nil, delay: nil)
      post('/keyboard', action:, text:, keys:, delay_ms: milliseconds(delay))
      nil
    end

    # @return [void]
    def click(x, y, button: nil) = mouse(:click, at: [x, y], button:)

    # @return [void]
    def type(text, delay: nil) = keyboard(:type, text:, delay:)

    # @param keys [String] a key such as "Enter", or a chord such as "ctrl+c"
    # @return [void]
    def press(keys) = keyboard(:key, keys:)
  end
end

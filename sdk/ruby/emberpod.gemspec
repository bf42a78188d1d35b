# frozen_string_literal: true

require_relative 'lib/emberpod/version'

Gem::Specification.new do |spec|
  spec.name = 'emberpod'
  spec.version = Emberpod::VERSION
  spec.summary = 'The client of Emberpod, a self-hosted sandbox platform for AI agents'
  spec.authors = ['The Emberpod authors']
  spec.license = 'Apache-2.0'
  spec.required_ruby_version = '>= 3.1'
  spec.files = Dir['{lib,sig}/**/*.{rb,rbs}', 'README.md', 'LICENSE', base: __dir__]
  spec.metadata['rubygems_mfa_required'] = 'true'
end
